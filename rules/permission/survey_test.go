package permission_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
)

func TestSurveyFindsDeniedPaths(t *testing.T) {
	t.Parallel()
	project := newProject(t)
	policy := events.Policy{
		Deny:     rules("Read(secrets/**)", "Read(*.key)", "Read(~/notes.*)", "Edit(src/*.go)", "Edit(/docs)", "Bash(ls *)"),
		Defaults: defaults(t, `{"read": {".env*": "deny", ".env.example": "allow"}}`),
	}
	survey := newJudge(t, policy, project).Survey(project.Root)
	check := func(unreadable, unwritable string) {
		t.Helper()
		closed, err := survey.Closed()
		if err != nil {
			t.Fatal(err)
		}
		for want, paths := range map[string][]string{unreadable: closed.Unreadable, unwritable: closed.Unwritable} {
			paths = slices.DeleteFunc(paths, func(path string) bool { return strings.Contains(path, "/docs/") })
			slices.Sort(paths)
			if got := strings.NewReplacer(project.Root+"/", "", project.UserHome, "~").Replace(strings.Join(slices.Compact(paths), " ")); got != want {
				t.Errorf("closed are %q, want %q", got, want)
			}
		}
	}
	check(".env certs/server.key secrets ~/notes.txt", "docs src/a.go src/b.go")
	write(t, project.Root+"/src/new/b.key", "")
	check(".env certs/server.key secrets src/new/b.key ~/notes.txt", "docs src/a.go src/b.go")
}
