package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/rules/permission"
)

// A fixture is a repository in a scratch home, and a sandbox around it.
type fixture struct {
	t testing.TB
	events.Project
	dir    string // where commands run
	env    []string
	policy events.Policy
	box    *Sandbox
}

func newFixture(t testing.TB) *fixture {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("these tests are of bubblewrap")
	}
	e2e.Need(t, "bwrap")
	e2e.Need(t, "nsenter")
	home := permission.Resolve("/", "", t.TempDir())
	f := &fixture{t: t, dir: home + "/my projé"}
	f.Project = events.Project{UserHome: home, Root: f.dir, Cwd: f.dir, Home: home + "/.verboo", StateDir: home + "/.verboo/projects/p"}
	f.env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
	e2e.NoError(t, os.Mkdir(f.dir, 0o700))
	f.outside(`git config --global user.name Test; git config --global user.email test@example.com
		git init -q; echo text > README.md; git add .; git commit -qm first`)
	return f
}

func (f *fixture) open(settings Settings) {
	f.t.Helper()
	var err error
	if f.box, err = New(settings, f.Project, filepath.Join(f.StateDir, "sandbox"), f.env); err != nil {
		if !e2e.RunsAll() && strings.Contains(err.Error(), "namespace") {
			f.t.Skip(err)
		}
		f.t.Fatal(err)
	}
	f.t.Cleanup(f.box.Close)
}

func (f *fixture) command(script string) *exec.Cmd {
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Env = f.dir, f.env
	return cmd
}

// outside runs a script as the user would.
func (f *fixture) outside(script string) {
	f.t.Helper()
	if out, err := f.command(script).CombinedOutput(); err != nil {
		f.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (f *fixture) confine(script string) (*exec.Cmd, *Hold) {
	f.t.Helper()
	cmd := f.command(script)
	hold, err := f.box.Confine(cmd, f.policy)
	e2e.NoError(f.t, err)
	return cmd, hold
}

func (f *fixture) inside(script string) (string, error) {
	f.t.Helper()
	cmd, hold := f.confine(script)
	out, err := cmd.CombinedOutput()
	return string(out) + hold.Release(), err
}

func (f *fixture) works(scripts ...string) {
	f.t.Helper()
	for _, script := range scripts {
		if out, err := f.inside(script); err != nil {
			f.t.Errorf("%s: %v\n%s", script, err, out)
		}
	}
}

// blocked also requires that the failure is explained.
func (f *fixture) blocked(scripts ...string) {
	f.t.Helper()
	for _, script := range scripts {
		if out, err := f.inside(script); err == nil || f.box.Explain(out) == "" || strings.Contains(out, "bwrap:") {
			f.t.Errorf("%s was not blocked with a reason: %v\n%s", script, err, out)
		}
	}
}

func (f *fixture) deny(rules ...string) {
	for _, rule := range rules {
		f.policy.Deny = append(f.policy.Deny, events.Rule{Text: rule})
	}
}
