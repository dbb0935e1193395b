package undo

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/verboo-kernel/verboo/plugins/internal/workfile"
)

// The store's bounds.
const (
	maxFileBytes     = 32 << 20
	maxSnapshotBytes = 256 << 20
	maxStoreBytes    = 1 << 30
	maxStoreAge      = 30 * 24 * time.Hour
)

var errNotKept = errors.New("no copy of it is kept")

// A store keeps contents under their SHA-256 sums, for all of a project's
// sessions. A file's time says when it was last needed.
type store struct {
	dir  string
	grew atomic.Bool
}

// touch reports whether the content is kept, and keeps it for longer.
func (s *store) touch(sum string) bool {
	return sum != "" && os.Chtimes(filepath.Join(s.dir, sum), time.Time{}, time.Now()) == nil
}

func (s *store) put(content []byte) (sum string, err error) {
	if sum = workfile.Sum(content); s.touch(sum) {
		return sum, nil
	}
	s.grew.Store(true)
	return sum, writeWhole(filepath.Join(s.dir, sum), content)
}

// get checks what it reads, since put does not wait for the disk.
func (s *store) get(sum string) ([]byte, error) {
	if sum == "" {
		return nil, errNotKept
	}
	path := filepath.Join(s.dir, sum)
	content, err := os.ReadFile(path)
	if err == nil && workfile.Sum(content) != sum {
		_ = os.Remove(path) // so that the next put writes it again
		return nil, errNotKept
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errNotKept
	}
	return content, err
}

// prune removes what was needed longest ago, until the rest fits in limit.
func (s *store) prune(limit int64) {
	if !s.grew.Swap(false) {
		return
	}
	entries, _ := os.ReadDir(s.dir) // what is missed now goes next time
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range files {
		if limit -= file.Size(); limit < 0 || time.Since(file.ModTime()) > maxStoreAge {
			_ = os.Remove(filepath.Join(s.dir, file.Name()))
		}
	}
}

// writeWhole makes a private file appear at once. Unlike sharedfile.Write it
// does not sync, which would cost a snapshot many times its work.
func writeWhole(path string, content []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(path), "draft-")
	if errors.Is(err, fs.ErrNotExist) && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		draft, err = os.CreateTemp(filepath.Dir(path), "draft-")
	}
	if err != nil {
		return err
	}
	_, err = draft.Write(content)
	if err = errors.Join(err, draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name()) // the first error is the one that matters
	}
	return err
}
