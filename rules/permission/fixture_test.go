package permission_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/rules/permission"
)

const (
	allow = events.Allow
	ask   = events.Ask
	deny  = events.Deny
)

// newProject makes a repository with some secrets, in a home that holds more.
func newProject(t testing.TB) events.Project {
	t.Helper()
	home := permission.Resolve("/", "", t.TempDir())
	p := events.Project{UserHome: home, Root: home + "/my project", Home: home + "/.verboo", StateDir: home + "/.verboo/projects/p"}
	p.Cwd = p.Root
	for _, name := range []string{
		"README.md", "src/a.go", "src/b.go", "docs/guide.md", "secrets/token.txt", ".env", ".env.example", "certs/server.key",
		"../notes.txt", "../.ssh/id_ed25519", "../.verboo/settings.json",
	} {
		write(t, filepath.Join(p.Root, name), "text\n")
	}
	write(t, p.Root+"/certs/deploy", "-----BEGIN OPENSSH "+"PRIVATE KEY-----\n")
	for link, target := range map[string]string{"to-env": ".env", "to-home": "..", "to-secrets": "secrets", "to-git": ".git", "dangling": "../new.txt"} {
		if err := os.Symlink(target, filepath.Join(p.Root, link)); err != nil {
			t.Fatal(err)
		}
	}
	for _, args := range []string{"init -q", "add README.md src docs"} {
		git := exec.Command("git", strings.Fields(args)...)
		git.Dir, git.Env = p.Root, []string{"HOME=" + home}
		if out, err := git.CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v\n%s", args, err, out)
		}
	}
	return p
}

func write(t testing.TB, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func rules(texts ...string) (all []events.Rule) {
	for _, text := range texts {
		all = append(all, events.Rule{Text: text})
	}
	return all
}

func defaults(t testing.TB, json string) []events.Default {
	t.Helper()
	all, err := permission.ParseDefaults([]byte(json))
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func newJudge(t testing.TB, policy events.Policy, project events.Project) *permission.Judge {
	t.Helper()
	judge, err := permission.NewJudge(policy, project, []string{"hooks.json"})
	if err != nil {
		t.Fatal(err)
	}
	return judge
}

// access reads a call such as "Read: go.mod". One without a tool is a command.
func access(call string) events.Access {
	switch tool, argument, _ := strings.Cut(call, ": "); {
	case tool == "Read" || tool == "Grep":
		return events.Access{Tool: tool, Reads: argument}
	case tool == "Edit" || tool == "Write":
		return events.Access{Tool: tool, Writes: argument}
	case tool == "WebFetch":
		return events.Access{Tool: tool, Reaches: argument, Effect: events.EffectReads}
	case tool == "Agent" || tool == "TodoWrite":
		return events.Access{Tool: tool, Names: argument, Effect: events.EffectNone}
	case strings.HasPrefix(tool, "mcp__"):
		return events.Access{Tool: tool}
	}
	return events.Access{Tool: "Bash", Runs: call, Confines: true}
}

// A table lists calls by the decision that they must get.
type table map[events.Decision][]string

// check also makes sure that the rules that a question offers do settle it.
func (calls table) check(t *testing.T, judge *permission.Judge, subject permission.Subject) {
	t.Helper()
	for want, calls := range calls {
		for _, call := range calls {
			got := judge.Decide(subject, access(call))
			if got.Decision != want || got.Reason == "" {
				t.Errorf("%q: want %s, got %+v", call, want, got)
			}
			approved := subject
			approved.Allow = append(got.Rules, subject.Allow...)
			if then := judge.Decide(approved, access(call)); len(got.Rules) > 0 && then.Decision != allow {
				t.Errorf("%q: after allowing %q, got %+v", call, got.Rules, then)
			}
		}
	}
}
