package project_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/kernel/project"
)

// tree runs a script in a scratch home, and returns how to find projects there.
func tree(t *testing.T, script string) (home string, find func(dir string) events.Project) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("sh", "-ec", `repo() { git init -q "$1"; git -C "$1" -c user.name=t -c user.email=t@example.com commit -qm start --allow-empty; }; `+script)
	cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return home, func(dir string) events.Project {
		p, err := project.Find(filepath.Join(home, dir), func(name string) string { return map[string]string{"HOME": home}[name] })
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
}

func TestRoot(t *testing.T) {
	t.Parallel()
	home, find := tree(t, `repo 'my café'; mkdir -p 'my café/a/.verboo' 'my café/a/b' plain/.verboo plain/a loose/.git loose/a; ln -s 'my café/a' link`)
	for cwd, want := range map[string]string{"my café/a/b": "my café", "link": "my café", "plain/a": "plain", "loose/a": "loose/a", ".": "."} {
		if got := find(cwd).Root; got != filepath.Join(home, want) {
			t.Errorf("the root of %s is %s, want %s", cwd, got, want)
		}
	}
}

func TestOnlyTrueWorktreesShareState(t *testing.T) {
	t.Parallel()
	_, find := tree(t, `repo main; repo other; git -C main worktree add -q ../linked; mkdir copy; cp linked/.git copy/
		git clone -q --bare main bare.git; git -C bare.git worktree add -q ../one; git -C bare.git worktree add -q ../two`)
	for pair, want := range map[[2]string]bool{{"main", "linked"}: true, {"one", "two"}: true, {"main", "other"}: false, {"main", "copy"}: false} {
		if got := find(pair[0]).StateDir == find(pair[1]).StateDir; got != want {
			t.Errorf("%v share state: %v", pair, got)
		}
	}
}

func TestHomeIsPrivate(t *testing.T) {
	t.Parallel()
	for _, script := range []string{":", "mkdir -m 755 .verboo"} {
		home, find := tree(t, script)
		p := find(".")
		info, err := os.Stat(p.Home)
		if err != nil || info.Mode().Perm() != 0o700 || !strings.HasPrefix(p.StateDir, home+"/.verboo/projects/") {
			t.Errorf("after %q: %+v, %v, %v", script, p, info, err)
		}
	}
}
