// Package worktree keeps git worktrees for tasks, and removes only those that
// hold no work. It knows nothing of agents.
package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/verboo-kernel/verboo/internal/gitrun"
	"github.com/verboo-kernel/verboo/internal/sharedfile"
	"github.com/verboo-kernel/verboo/internal/wire"
)

// PreparePoint is the guard point that is consulted by whoever has made a
// worktree of its own, with that as the Cwd.
const PreparePoint = "PrepareWorktree"

const (
	formatVersion = 1
	branchPrefix  = "verboo/"
	lockRetry     = 10 * time.Millisecond
)

// A Store is the folder that holds one repository's worktrees. Beside each lie
// its record and the lock that its users share. Many processes may use a Store.
type Store string

// A Tree is one worktree.
type Tree struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	Path    string `json:"path"`
	Branch  string `json:"branch"`
	Base    string `json:"base"`    // the commit that it started from
	Origin  string `json:"origin"`  // the top of the work tree that it was made from
	GitDir  string `json:"git_dir"` // the repository's, which outlives Origin
	Subdir  string `json:"subdir"`  // where in Origin it was asked for
	// LeftBehind is set if Origin had uncommitted changes. They never come along.
	LeftBehind bool `json:"left_behind,omitzero"`
	// Pristine is the fingerprint of the tree once prepared, and empty before.
	Pristine string `json:"pristine,omitempty"`

	use *flock.Flock
}

// Dir is the folder in the tree that corresponds to the one it was asked for in.
func (t *Tree) Dir() string { return filepath.Join(t.Path, t.Subdir) }

// Open returns the worktree of that name, and keeps it from being removed until
// Close. If there is none, Open makes it from the HEAD of the folder from, and
// calls prepare, whose changes do not count as work.
func (s Store) Open(ctx context.Context, name, from string, prepare func(*Tree) error) (_ *Tree, err error) {
	use, err := s.hold(ctx, name)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			use.Close()
		}
	}()
	t, err := s.read(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		t, err = s.describe(ctx, name, from)
	case err == nil && t.Pristine != "" && exists(t.Path):
		t.use = use
		return t, nil
	}
	if err != nil {
		return nil, err
	}
	t.use = use
	if err = s.build(ctx, t, prepare); err != nil {
		return nil, errors.Join(err, s.remove(context.WithoutCancel(ctx), t))
	}
	return t, nil
}

// hold takes a share of a tree's lock. Removal deletes the lock's file, so hold
// tries again if that happened while it waited.
func (s Store) hold(ctx context.Context, name string) (*flock.Flock, error) {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return nil, err
	}
	for {
		use := flock.New(s.file(name, ".lock"))
		if _, err := use.TryRLockContext(ctx, lockRetry); err != nil {
			return nil, fmt.Errorf("lock the worktree %s: %w", name, err)
		}
		held, _ := use.Stat()
		if current, _ := os.Stat(use.Path()); os.SameFile(held, current) {
			return use, nil
		}
		use.Close()
	}
}

// describe plans a tree, and changes nothing.
func (s Store) describe(ctx context.Context, name, from string) (*Tree, error) {
	out, err := gitrun.Output(ctx, from, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir", "HEAD", "--show-prefix")
	facts := strings.Split(out, "\n")
	if err != nil || len(facts) < 4 {
		return nil, fmt.Errorf("a worktree needs a git repository with a commit: %w", err)
	}
	status, err := gitrun.Output(ctx, from, "status", "--porcelain")
	return &Tree{
		Version: formatVersion, Name: name, Path: s.file(name, ""), Branch: branchPrefix + name,
		Origin: facts[0], GitDir: facts[1], Base: facts[2], Subdir: facts[3], LeftBehind: status != "",
	}, err
}

// build also starts again where a crash, or the deletion of the folder, left off.
func (s Store) build(ctx context.Context, t *Tree, prepare func(*Tree) error) (err error) {
	t.Pristine = ""
	if err := s.write(t); err != nil {
		return err
	}
	if !exists(t.Path) {
		add := []string{"worktree", "add", "--force", "--no-checkout", t.Path, t.Branch}
		if t.tip(ctx) == "" {
			add = []string{"worktree", "add", "--force", "--no-checkout", "-b", t.Branch, t.Path, t.Base}
		}
		if err := s.administer(ctx, t, add...); err != nil {
			return err
		}
	}
	if _, err := t.git(ctx, "reset", "--quiet", "--hard"); err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(t.Dir(), 0o777), prepare(t)); err != nil {
		return err
	}
	if t.Pristine, err = t.fingerprint(ctx); err != nil {
		return err
	}
	return s.write(t)
}

// Close lets go of an open tree, and removes it if nothing changed and nobody
// else uses it. It says why the tree was kept, or "" if it is gone.
func (s Store) Close(ctx context.Context, t *Tree) (kept string) {
	t.use.Close()
	return s.alone(ctx, t.Name, isBase, s.remove)
}

// Prune removes a tree unless Check finds a reason to keep it, which it returns.
func (s Store) Prune(ctx context.Context, name string) (kept string) {
	return s.alone(ctx, name, isMerged, s.remove)
}

// Check says why a tree must be kept, or "" if it need not be. Commits that were
// merged into the checkout that it came from are no reason.
func (s Store) Check(ctx context.Context, name string) string {
	return s.alone(ctx, name, isMerged, func(context.Context, *Tree) error { return nil })
}

// alone calls unused while nobody can open the tree, if it holds no work.
func (s Store) alone(ctx context.Context, name string, spare commitTest, unused func(context.Context, *Tree) error) (reason string) {
	lock := flock.New(s.file(name, ".lock"))
	defer lock.Close()
	free, err := lock.TryLock()
	if err == nil && !free {
		return "it is in use"
	}
	t, readErr := s.read(name)
	if errors.Is(readErr, fs.ErrNotExist) {
		_ = os.Remove(lock.Path()) // only TryLock made it
		return ""
	}
	if err = errors.Join(err, readErr); err == nil {
		reason, err = t.work(ctx, spare)
	}
	if err == nil && reason == "" {
		err = unused(ctx, t)
	}
	if err != nil {
		return "git could not vouch for it: " + err.Error()
	}
	return reason
}

// remove deletes the branch only if that has no commits of its own.
func (s Store) remove(ctx context.Context, t *Tree) error {
	if err := s.administer(ctx, t, "worktree", "remove", "--force", t.Path); err != nil && exists(t.Path) {
		return err
	}
	if tip := t.tip(ctx); tip != "" && isMerged(ctx, t, tip) {
		// It fails, rightly, if the user has checked the branch out elsewhere.
		_ = s.administer(ctx, t, "branch", "--delete", "--force", t.Branch)
	}
	return errors.Join(os.Remove(s.file(t.Name, ".json")), os.Remove(s.file(t.Name, ".lock")))
}

// administer runs git on the repository's list of worktrees, which it cannot
// read while another git is adding to it.
func (s Store) administer(ctx context.Context, t *Tree, args ...string) error {
	unlock, err := sharedfile.Lock(s.file(".git-list", ""))
	if err != nil {
		return err
	}
	defer unlock()
	_, err = gitrun.Output(ctx, t.GitDir, append([]string{"--git-dir=" + t.GitDir}, args...)...)
	return err
}

// List returns all trees, and the faults of any records that cannot be read.
func (s Store) List() (trees []*Tree, err error) {
	entries, err := os.ReadDir(string(s))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			if t, fault := s.read(name); fault == nil {
				trees = append(trees, t)
			} else if !errors.Is(fault, fs.ErrNotExist) {
				err = errors.Join(err, fault)
			}
		}
	}
	return trees, err
}

// NameOf returns the name of the tree that dir lies in, or "". The tree need not exist.
func (s Store) NameOf(dir string) string {
	rest, inside := strings.CutPrefix(dir, string(s)+"/")
	if name, _, _ := strings.Cut(rest, "/"); inside {
		return name
	}
	return ""
}

func (s Store) file(name, suffix string) string { return filepath.Join(string(s), name+suffix) }

func (s Store) read(name string) (*Tree, error) {
	path, t := s.file(name, ".json"), &Tree{}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if err := wire.Unmarshal(data, t); err != nil || t.Version != formatVersion {
		return nil, fmt.Errorf("%s is damaged, or from another version of verboo", path)
	}
	return t, nil
}

func (s Store) write(t *Tree) error {
	data, err := wire.Marshal(t)
	if err != nil {
		return err
	}
	return sharedfile.Write(s.file(t.Name, ".json"), data)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
