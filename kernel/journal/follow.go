package journal

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/events"
)

// clockSlack allows for a file system whose times lag the clock's.
const clockSlack = 2 * time.Second

// A Follower reads what any process appends to a store's journals.
type Follower struct {
	store  Store
	since  time.Time
	places map[string]place // by path
	held   []*events.Event
}

// A place is how far a journal has been read, and the file as it was then.
type place struct {
	cursor int64
	file   fs.FileInfo
}

// Follow returns a follower of the events from a time on.
func (s Store) Follow(since time.Time) *Follower {
	return &Follower{store: s, since: since}
}

// Next returns, oldest first, the events that it has not returned yet. It does
// not wait for any. A journal that cannot be read does not keep back the others.
func (f *Follower) Next() ([]*events.Event, error) {
	began, places := time.Now(), make(map[string]place, len(f.places))
	due := f.held
	f.held = nil
	paths, err := f.store.journals()
	for _, path := range paths {
		at, failed := f.read(path, func(e *events.Event) {
			if e.Time.After(began) { // an older one may yet reach a journal that was read before
				f.held = append(f.held, e)
			} else {
				due = append(due, e)
			}
		})
		if !errors.Is(failed, fs.ErrNotExist) {
			places[path], err = at, errors.Join(err, failed)
		}
	}
	f.places = places
	slices.SortStableFunc(due, func(a, b *events.Event) int { return a.Time.Compare(b.Time) })
	return due, err
}

func (f *Follower) read(path string, visit func(*events.Event)) (place, error) {
	at := f.places[path]
	file, err := os.Stat(path)
	switch {
	case err != nil:
		return at, err
	case at.file == nil && file.ModTime().Before(f.since.Add(-clockSlack)):
		return place{file.Size(), file}, nil
	case at.file == nil:
	case !os.SameFile(at.file, file) || file.Size() < at.file.Size(): // deleted, and its id used again
		at.cursor = 0
	case file.Size() == at.file.Size():
		return at, nil
	}
	at.cursor, err = Read(path, at.cursor, func(e *events.Event) bool {
		if !e.Time.Before(f.since) {
			visit(e)
		}
		return true
	})
	return place{at.cursor, file}, err
}

// journals returns the path of every agent's journal.
func (s Store) journals() (paths []string, err error) {
	entries, err := os.ReadDir(s.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), extension) {
			paths = append(paths, filepath.Join(s.Dir, entry.Name()))
		} else if entry.IsDir() {
			workers, failed := s.Workers(entry.Name())
			for _, id := range workers {
				paths = append(paths, s.Path(entry.Name(), id))
			}
			err = errors.Join(err, failed)
		}
	}
	return paths, err
}
