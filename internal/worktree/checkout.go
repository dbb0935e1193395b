package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
)

// A Checkout is a worktree on no branch. Unlike a [Tree] it has one owner, who
// takes the work out as a commit and then removes it.
type Checkout struct {
	Store Store
	// GitDir is the repository's.
	GitDir, Path string
}

func (c Checkout) tree() *Tree { return &Tree{GitDir: c.GitDir, Path: c.Path} }

// leftovers names the list of the files that prepare left, which are no part of the work.
func (c Checkout) leftovers() string { return c.Path + ".litter" }

// Exists reports whether MoveTo has finished.
func (c Checkout) Exists() bool { return exists(c.Path) && exists(c.leftovers()) }

// Head returns the commit that it is at, or "".
func (c Checkout) Head(ctx context.Context) string {
	head, _ := c.tree().git(ctx, "rev-parse", "HEAD")
	return strings.TrimSpace(head)
}

// MoveTo checks a commit out, making the worktree if need be, and calls prepare.
func (c Checkout) MoveTo(ctx context.Context, commit string, prepare func() error) error {
	t := c.tree()
	if !c.Exists() {
		if err := c.Remove(ctx); err != nil {
			return err
		}
		if err := c.Store.administer(ctx, t, "worktree", "add", "--force", "--detach", "--no-checkout", c.Path, commit); err != nil {
			return err
		}
	} else if err := os.Remove(c.leftovers()); err != nil {
		return err
	}
	if _, err := t.git(ctx, "reset", "--quiet", "--hard", commit); err != nil {
		return err
	}
	if err := prepare(); err != nil {
		return err
	}
	list, err := t.git(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	return os.WriteFile(c.leftovers(), []byte(list), 0o600)
}

// Commit commits what has changed, if anything, and returns the commit that it is then at.
func (c Checkout) Commit(ctx context.Context, email, message string) (string, error) {
	t := c.tree()
	_, err := t.git(ctx, "add", "--all")
	if list, _ := os.Stat(c.leftovers()); err == nil && list != nil && list.Size() > 0 {
		_, err = t.git(ctx, "--literal-pathspecs", "reset", "--quiet", "--pathspec-file-nul", "--pathspec-from-file="+c.leftovers())
	}
	if err != nil {
		return "", err
	}
	if _, differs := t.git(ctx, "diff", "--cached", "--quiet"); differs != nil {
		_, err = t.git(ctx, "-c", "user.name=verboo", "-c", "user.email="+email, "commit", "--quiet", "--no-gpg-sign", "--cleanup=whitespace", "--message", message)
	}
	return c.Head(ctx), err
}

// Remove deletes the worktree and all that is in it.
func (c Checkout) Remove(ctx context.Context) error {
	if err := os.Remove(c.leftovers()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if !exists(c.Path) {
		return nil
	}
	// The list is locked only for the quick part.
	if err := os.RemoveAll(c.Path); err != nil {
		return err
	}
	return c.Store.administer(ctx, c.tree(), "worktree", "prune")
}
