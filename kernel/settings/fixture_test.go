package settings_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/kernel/project"
	"github.com/verboo-kernel/verboo/kernel/settings"
)

const (
	userFile    = ".verboo/settings.json"
	projectFile = "repo/.verboo/settings.json"
	claudeFile  = "repo/.claude/settings.json"
	aruFile     = "repo/aru.json"
)

var manifests = []events.Manifest{
	{Name: "runner", Settings: []events.SettingKey{{Key: "hooks", NeedsTrust: true, Claude: true}}, TrustFiles: []string{".tools.json", ".verboo/tools"}},
	{Name: "styler", Settings: []events.SettingKey{{Key: "style"}}},
}

// files are keyed by their path in the user's home folder.
type files map[string]string

// A fixture is a scratch home with a project in repo/.
type fixture struct {
	testing.TB
	events.Project
}

func newFixture(t testing.TB, initial files) fixture {
	home := t.TempDir()
	f := fixture{t, events.Project{UserHome: home}}
	f.write(files{"repo/.git/HEAD": ""})
	f.write(initial)
	var err error
	f.Project, err = project.Find(home+"/repo", func(name string) string { return map[string]string{"HOME": home}[name] })
	e2e.NoError(f, err)
	return f
}

func (f fixture) path(name string) string { return filepath.Join(f.UserHome, name) }

func (f fixture) write(all files) {
	for name, text := range all {
		e2e.WriteFile(f, f.path(name), text)
	}
}

func (f fixture) load(trustOnce bool) *settings.Settings {
	f.Helper()
	s, err := settings.Load(f.Project, manifests, trustOnce)
	e2e.NoError(f, err)
	return s
}

func (f fixture) review() *settings.Review {
	f.Helper()
	r, err := settings.NewReview(f.Project, manifests)
	e2e.NoError(f, err)
	return r
}

func texts(rules []events.Rule) string {
	var all []string
	for _, r := range rules {
		all = append(all, r.Text)
	}
	return strings.Join(all, " ")
}
