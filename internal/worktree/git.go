package worktree

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/internal/gitrun"
)

// git runs in the tree, and never in a repository that happens to lie above it.
func (t *Tree) git(ctx context.Context, args ...string) (string, error) {
	return gitrun.Output(ctx, t.Path, append([]string{"--git-dir=.git", "--work-tree=."}, args...)...)
}

// tip returns the commit of the tree's branch, or "" if there is no such branch.
func (t *Tree) tip(ctx context.Context) string {
	out, _ := gitrun.Output(ctx, t.GitDir, "--git-dir=.", "rev-parse", "--verify", "--quiet", "refs/heads/"+t.Branch)
	return strings.TrimSpace(out)
}

// A commitTest reports whether a commit of the tree is no work that it must keep.
type commitTest func(ctx context.Context, t *Tree, commit string) bool

func isBase(_ context.Context, t *Tree, commit string) bool { return commit == t.Base }

// isMerged reports whether the commit is the base, or on the branch that Origin is on.
func isMerged(ctx context.Context, t *Tree, commit string) bool {
	if commit == t.Base {
		return true
	}
	branch, err := gitrun.Output(ctx, t.Origin, "symbolic-ref", "HEAD")
	if branch = strings.TrimSpace(branch); err != nil || branch == "refs/heads/"+t.Branch {
		return false
	}
	_, err = gitrun.Output(ctx, t.GitDir, "--git-dir=.", "merge-base", "--is-ancestor", commit, branch)
	return err == nil
}

// work says what would be lost with the tree, or "" for nothing.
func (t *Tree) work(ctx context.Context, spare commitTest) (string, error) {
	if tip := t.tip(ctx); tip != "" && !spare(ctx, t, tip) {
		return "its branch has commits", nil
	}
	if !exists(t.Path) {
		return "", nil
	}
	// The log of HEAD also knows the commits that no branch holds.
	head, err := t.git(ctx, "rev-parse", "HEAD")
	if err != nil {
		return "", err
	}
	visited, err := t.git(ctx, "log", "--walk-reflogs", "--no-show-signature", "--format=%H", "HEAD", "--")
	if err != nil {
		return "", err
	}
	for _, commit := range slices.Compact(strings.Fields(head + visited)) {
		if !spare(ctx, t, commit) {
			return "it has been at commit " + commit + ", which is not on its branch", nil
		}
	}
	if t.Pristine == "" { // nobody was ever given it
		return "", nil
	}
	now, err := t.fingerprint(ctx)
	if err != nil || now == t.Pristine {
		return "", err
	}
	return "it has changed or new files", nil
}

// fingerprint sums up every file that differs from HEAD, ignored ones too.
func (t *Tree) fingerprint(ctx context.Context) (string, error) {
	status, err := t.git(ctx, "status", "--porcelain", "-z", "--no-renames",
		"--untracked-files=all", "--ignored=matching", "--ignore-submodules=none")
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	sum.Write([]byte(status))
	for _, entry := range records(status) {
		err := filepath.Walk(filepath.Join(t.Path, entry[len("XY "):]), func(path string, info fs.FileInfo, err error) error {
			if err == nil && !info.IsDir() {
				fmt.Fprintln(sum, path, info.Size(), info.ModTime().UnixNano(), info.Mode())
			}
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

func records(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}

// Untracked lists the files of Origin that git does not track and that match
// one of the gitignore patterns. The paths are relative.
func (t *Tree) Untracked(ctx context.Context, patterns []string) ([]string, error) {
	if len(patterns) == 0 {
		return nil, nil
	}
	args := []string{"ls-files", "-z", "--others", "--ignored"}
	for _, pattern := range patterns {
		if pattern = strings.TrimSpace(pattern); strings.HasPrefix(pattern, "./") {
			pattern = pattern[1:]
		}
		args = append(args, "--exclude="+pattern)
	}
	out, err := gitrun.Output(ctx, t.Origin, args...)
	return records(out), err
}

// Copy brings a file of Origin into the tree. A link stays a link.
func (t *Tree) Copy(name string) error {
	from, to := filepath.Join(t.Origin, name), filepath.Join(t.Path, name)
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(to), 0o777), os.RemoveAll(to)); err != nil {
		return err
	}
	switch {
	case info.IsDir(): // git does not look inside another repository
		return os.CopyFS(to, os.DirFS(from))
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = target.ReadFrom(source)
	return errors.Join(err, target.Close())
}
