package undo

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/verboo-kernel/verboo/plugins/internal/workfile"
)

var (
	errChangedSince = errors.New("it has changed since")
	errForeign      = errors.New("it changed while none of the turn's writing tools was running")
)

// A conflict is a file that was left alone.
type conflict struct {
	name  string
	cause error
}

// apply takes each file from its state before to its state after, and returns
// the changes that it made. A file that is in neither state is a conflict. The
// folder cwd stays even if it is left empty.
func (s *store) apply(root, cwd string, changes []change) (made []change, conflicts []conflict) {
	// Removals go first: a file may take the place of a folder, or the reverse.
	for _, removals := range []bool{true, false} {
		for _, c := range changes {
			if c.After.Exists == removals {
				continue
			}
			path := filepath.Join(root, c.Name)
			needed, err := check(path, c)
			if needed && removals {
				err = remove(path, root, cwd)
			} else if needed {
				err = s.write(path, c.After)
			}
			if err != nil {
				conflicts = append(conflicts, conflict{c.Name, err})
			} else if needed {
				made = append(made, c)
			}
		}
	}
	slices.SortFunc(made, func(a, b change) int { return strings.Compare(a.Name, b.Name) })
	slices.SortFunc(conflicts, func(a, b conflict) int { return strings.Compare(a.name, b.name) })
	return made, conflicts
}

// check reports whether c is still to be made, or why it must not be.
func check(path string, c change) (needed bool, err error) {
	if !c.Before.kept() || !c.After.kept() {
		return false, errNotKept
	}
	switch now, err := stateOf(path); {
	case err != nil:
		return false, err
	case now == c.After:
		return false, nil
	case now != c.Before:
		return false, errChangedSince
	case c.Foreign:
		return false, errForeign
	}
	return true, nil
}

// stateOf refuses a path that leads through a link, since that is another file.
func stateOf(path string) (state, error) {
	for dir := filepath.Dir(path); ; dir = filepath.Dir(dir) {
		target, err := filepath.EvalSymlinks(dir)
		if err == nil && target != dir {
			return state{}, errChangedSince
		} else if err == nil {
			break
		}
	}
	now, err := stampOf(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return state{}, nil
	case err != nil:
		return state{}, err
	case now.Mode.IsDir(), now.Mode == fs.ModeIrregular, now.Size > maxFileBytes:
		return state{Exists: true, Mode: now.Mode}, nil
	}
	content, err := now.content(path)
	return state{true, now.Mode, workfile.Sum(content)}, err
}

// remove also removes the folders that it leaves empty, as git does.
func remove(path, root, cwd string) error {
	err := os.Remove(path)
	for dir := filepath.Dir(path); err == nil && dir != root && dir != cwd && syscall.Rmdir(dir) == nil; {
		dir = filepath.Dir(dir)
	}
	return err
}

func (s *store) write(path string, to state) error {
	content, err := s.get(to.Sum)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	draft := filepath.Join(filepath.Dir(path), ".verboo-"+rand.Text())
	defer os.Remove(draft)
	if to.Mode == fs.ModeSymlink {
		err = os.Symlink(string(content), draft)
	} else if err = os.WriteFile(draft, content, 0o600); err == nil {
		err = os.Chmod(draft, to.Mode)
	}
	if err != nil {
		return err
	}
	if info, err := os.Lstat(path); err == nil {
		owner := info.Sys().(*syscall.Stat_t)
		_ = os.Lchown(draft, int(owner.Uid), int(owner.Gid)) // only root may give a file away
	}
	return os.Rename(draft, path)
}
