package worktree_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/verboo-kernel/verboo/internal/worktree"
)

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func repository(t *testing.T) (dir string, store worktree.Store) {
	t.Helper()
	dir = t.TempDir()
	sh(t, dir, `git init -q; git config user.name Test; git config user.email test@example.com
		mkdir sub; echo a > sub/a; printf 'deps/\n*.log\n' > .gitignore; git add .; git commit -qm one`)
	return dir, worktree.Store(filepath.Join(t.TempDir(), "work trees"))
}

func TestOnlyATreeWithoutWorkIsRemoved(t *testing.T) {
	t.Parallel()
	dir, store := repository(t)
	prepare := func(tree *worktree.Tree) error {
		sh(t, tree.Path, "mkdir deps; echo x > deps/x; echo x > lockfile")
		return nil
	}
	for name, work := range map[string]string{
		"nothing":   "git status",
		"edit":      "echo b >> sub/a",
		"deletion":  "rm sub/a",
		"untracked": "touch new",
		"ignored":   "echo b >> deps/x",
		"staged":    "echo b > sub/a; git add sub/a; echo a > sub/a",
		"commit":    "git commit -q --allow-empty -m two",
		"detached":  "git checkout -q --detach; git commit -q --allow-empty -m two",
		"left":      "git checkout -q --detach; git commit -q --allow-empty -m two; git checkout -q -",
		"broken":    "echo nonsense > .git",
	} {
		tree, err := store.Open(t.Context(), name, dir, prepare)
		if err != nil {
			t.Fatal(err)
		}
		sh(t, tree.Path, work)
		if kept := store.Prune(t.Context(), name); kept != "it is in use" {
			t.Errorf("%s, while open: %q", name, kept)
		}
		kept := store.Close(t.Context(), tree)
		_, err = os.Stat(tree.Path)
		if want := name != "nothing"; (kept != "") != want || (err == nil) != want || (sh(t, dir, "git branch --list "+tree.Branch) != "") != want {
			t.Errorf("%s: kept because %q; its folder: %v", name, kept, err)
		}
	}
}

func TestManyTreesAtOnceLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	dir, store := repository(t)
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			tree, err := store.Open(t.Context(), fmt.Sprint("w", i), filepath.Join(dir, "sub"), func(*worktree.Tree) error { return nil })
			if err != nil {
				t.Error(err)
				return
			}
			if _, err := os.Stat(filepath.Join(tree.Dir(), "a")); err != nil {
				t.Error(err)
			}
			if kept := store.Close(t.Context(), tree); kept != "" {
				t.Error(kept)
			}
		})
	}
	all.Wait()
	fault := errors.New("no network")
	if _, err := store.Open(t.Context(), "failed", dir, func(*worktree.Tree) error { return fault }); !errors.Is(err, fault) {
		t.Errorf("a failed preparation gave %v", err)
	}
	if left := sh(t, string(store), "ls") + sh(t, dir, "git branch --list 'verboo/*'; git worktree list | tail -n +2"); left != "" {
		t.Errorf("left behind: %s", left)
	}
}

func TestADeletedFolderComesBackWithItsCommits(t *testing.T) {
	t.Parallel()
	dir, store := repository(t)
	open := func() *worktree.Tree {
		tree, err := store.Open(t.Context(), "w", dir, func(*worktree.Tree) error { return nil })
		if err != nil {
			t.Fatal(err)
		}
		return tree
	}
	tree := open()
	commit := sh(t, tree.Path, "git commit -q --allow-empty -m two; git rev-parse HEAD")
	store.Close(t.Context(), tree)
	if err := os.RemoveAll(tree.Path); err != nil {
		t.Fatal(err)
	}
	if kept := store.Prune(t.Context(), "w"); kept == "" || sh(t, open().Path, "git rev-parse HEAD") != commit {
		t.Errorf("the commit was lost; kept because %q", kept)
	}
}
