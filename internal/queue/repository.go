package queue

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/gitrun"
)

// NameOf returns the queue of a git remote. The SSH and HTTPS addresses of one
// repository share it, and it holds no part of a password.
func NameOf(remote string) string {
	_, place, hasScheme := strings.Cut(remote, "://")
	if !hasScheme {
		place = strings.Replace(remote, ":", "/", 1)
	}
	host, rest, _ := strings.Cut(place, "/")
	host, _, _ = strings.Cut(host[strings.LastIndex(host, "@")+1:], ":")
	place = strings.TrimSuffix(path.Clean(strings.ToLower(host)+"/"+rest), ".git")
	place = strings.TrimSuffix(place, "/")
	name := strings.Map(func(r rune) rune {
		if events.IsName(string(r)) {
			return r
		}
		return '-'
	}, path.Base(place))
	sum := sha256.Sum256([]byte(place))
	return fmt.Sprintf("%.40s-%x", name, sum[:4])
}

// A Clone is a folder in a git repository whose remote "origin" names its queue.
type Clone string

func (c Clone) git(ctx context.Context, args ...string) (string, error) {
	out, err := gitrun.Output(ctx, string(c), args...)
	return strings.TrimSpace(out), err
}

// Remote returns the address of origin.
func (c Clone) Remote(ctx context.Context) (string, error) {
	remote, err := c.git(ctx, "config", "--get", "remote.origin.url")
	if err != nil {
		return "", events.Errorf(events.CodeInvalid, "work on a hub needs a git repository with the remote origin, and %s has none", c)
	}
	return remote, nil
}

// Commit returns the full hash of a revision, or "" if the clone does not have it.
func (c Clone) Commit(ctx context.Context, revision string) string {
	hash, _ := c.git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	return hash
}

// Dirty reports whether the folder has changes that are in no commit.
func (c Clone) Dirty(ctx context.Context) bool {
	status, _ := c.git(ctx, "status", "--porcelain")
	return status != ""
}

// Fetch brings the clone up to date with origin.
func (c Clone) Fetch(ctx context.Context) error {
	_, err := c.git(ctx, "fetch", "--quiet", "--no-write-fetch-head", "--no-auto-gc", "origin")
	return err
}

// SubmitFrom submits a task that starts at a revision of a clone. The commits
// that origin does not have go with it.
func (q *Queue) SubmitFrom(ctx context.Context, c Clone, revision, id string, t Task) (err error) {
	if t.Commit = c.Commit(ctx, revision); t.Commit == "" {
		return events.Errorf(events.CodeInvalid, "%s has no commit %s", c, revision)
	}
	if _, err = q.Get(ctx, id); events.CodeOf(err) == events.CodeNotFound {
		t.Bundle, err = q.Pack(ctx, c, id, t.Commit, "--remotes=origin")
	}
	if err != nil {
		return err
	}
	return q.Submit(ctx, id, t)
}

// Pack stores the commits up to tip, less those of base, and returns the object's
// name. It returns "" if there are none.
func (q *Queue) Pack(ctx context.Context, c Clone, id, tip, base string) (name string, err error) {
	if first, err := c.git(ctx, "rev-list", "--max-count=1", tip, "--not", base, "--"); first == "" {
		return "", err
	}
	ref := "refs/verboo/" + NewID() // a bundle needs one
	if _, err := c.git(ctx, "update-ref", ref, tip); err != nil {
		return "", err
	}
	defer func() { _, _ = c.git(context.WithoutCancel(ctx), "update-ref", "-d", ref) }() // one that stays does no harm
	err = withFile(func(file string) error {
		if _, err = c.git(ctx, "bundle", "create", "--quiet", file, ref, "--not", base); err == nil {
			name, err = q.putBundle(ctx, id, file)
		}
		return err
	})
	return name, err
}

// unpack adds an object's commits to a clone, and returns their tip.
func (q *Queue) unpack(ctx context.Context, c Clone, name string) (tip string, err error) {
	err = withFile(func(file string) error {
		if err = q.getBundle(ctx, name, file); err == nil {
			tip, err = c.git(ctx, "bundle", "unbundle", file)
		}
		return err
	})
	tip, _, _ = strings.Cut(tip, " ")
	return tip, err
}

func withFile(use func(path string) error) error {
	dir, err := os.MkdirTemp("", "verboo-bundle")
	if err != nil {
		return err
	}
	return errors.Join(use(filepath.Join(dir, "bundle")), os.RemoveAll(dir))
}

// Obtain makes sure that a clone has the commit that a task starts at.
func (q *Queue) Obtain(ctx context.Context, c Clone, t Task) error {
	if c.Commit(ctx, t.Commit) != "" {
		return nil
	}
	err := c.Fetch(ctx)
	if err == nil && t.Bundle != "" {
		_, err = q.unpack(ctx, c, t.Bundle)
	}
	if err == nil && c.Commit(ctx, t.Commit) == "" {
		// It may be on no branch, as that of a pull request is.
		if _, err = c.git(ctx, "fetch", "--quiet", "--no-write-fetch-head", "origin", t.Commit); err != nil {
			return events.Errorf(events.CodeInvalid, "the repository has no commit %s: %v", t.Commit, err)
		}
	}
	return err
}

// Branch makes a branch of a task's work, and returns its name, or "" if the task
// changed nothing. It never moves a branch.
func (q *Queue) Branch(ctx context.Context, c Clone, e *Entry) (string, error) {
	if e.Result.Bundle == "" {
		return "", nil
	}
	if err := q.Obtain(ctx, c, e.Task); err != nil {
		return "", err
	}
	tip, err := q.unpack(ctx, c, e.Result.Bundle)
	if err != nil {
		return "", err
	}
	branch := "verboo/" + e.ID
	if c.Commit(ctx, "refs/heads/"+branch) == "" {
		_, err = c.git(ctx, "branch", branch, tip)
	} else if _, err = c.git(ctx, "merge-base", "--is-ancestor", tip, "refs/heads/"+branch); err != nil {
		err = fmt.Errorf("the branch %s exists and has other work; the task's is in commit %s", branch, tip)
	}
	return branch, err
}
