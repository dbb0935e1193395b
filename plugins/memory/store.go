package memory

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/sharedfile"
	"github.com/verboo-kernel/verboo/plugins/internal/parallel"
	"github.com/verboo-kernel/verboo/plugins/internal/terms"
)

// A store is a folder of notes. The files are the truth: people and other
// processes change them, so each use looks at the folder again.
type store struct {
	dir string

	mu   sync.Mutex
	read map[string]*note // by file, to spare reading those that have not changed
}

// A stamp tells one version of a file from another.
type stamp struct {
	file     string
	size     int64
	modified time.Time
}

// stamps lists the folder's Markdown files by name, the index too.
func (s *store) stamps() ([]stamp, error) {
	entries, err := os.ReadDir(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	stamps := make([]stamp, 0, len(entries))
	for _, e := range entries {
		if name := e.Name(); name[0] != '.' && strings.EqualFold(filepath.Ext(name), extension) {
			if info, err := os.Stat(s.dir + string(filepath.Separator) + name); err == nil && info.Mode().IsRegular() {
				stamps = append(stamps, stamp{name, info.Size(), info.ModTime()})
			}
		}
	}
	return stamps, err
}

// notes returns every note, newest first.
func (s *store) notes() ([]*note, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stamps, err := s.stamps()
	stamps = slices.DeleteFunc(stamps, func(s stamp) bool { return s.file == indexFile })
	notes := parallel.Map(stamps, func(now stamp) *note {
		if known := s.read[now.file]; known != nil && known.stamp == now {
			return known
		}
		return readNote(s.dir, now)
	})
	s.read = make(map[string]*note, len(notes))
	for _, n := range notes {
		s.read[n.file] = n
	}
	slices.SortFunc(notes, func(a, b *note) int { return cmp.Or(b.modified.Compare(a.modified), cmp.Compare(a.file, b.file)) })
	return notes, err
}

// find knows a note by its file's name, and then by its own.
func (s *store) find(name string) (*note, error) {
	notes, err := s.notes()
	if err != nil {
		return nil, err
	}
	stem := strings.TrimSuffix(strings.TrimSpace(name), extension)
	key := slug(stem)
	for _, is := range []func(*note) bool{
		func(n *note) bool { return n.stem() == stem },
		func(n *note) bool { return key != "" && slug(n.stem()) == key },
		func(n *note) bool { return key != "" && slug(n.name) == key },
	} {
		if i := slices.IndexFunc(notes, is); i >= 0 {
			return notes[i], nil
		}
	}
	return nil, events.Errorf(events.CodeNotFound, "there is no note named %q", name)
}

// search returns the notes that match, best first. A word in a name or a
// description counts double.
func (s *store) search(query terms.Query) ([]*note, error) {
	notes, err := s.notes()
	scores := map[*note]int{}
	notes = slices.DeleteFunc(notes, func(n *note) bool {
		score := 2*query.Score(n.foldedHead) + query.Score(n.foldedBody)
		if score > 0 {
			scores[n] = score
		}
		return score == 0
	})
	slices.SortStableFunc(notes, func(a, b *note) int { return scores[b] - scores[a] })
	return notes, err
}

// save writes a note in place of any with its name.
func (s *store) save(n note) (*note, error) {
	if err := n.tidy(); err != nil {
		return nil, err
	}
	_, err := s.change(func() (string, error) {
		if old, err := s.find(n.name); err == nil {
			n.file = old.file
		}
		path := filepath.Join(s.dir, n.file)
		if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
			return "", events.Errorf(events.CodeDenied, "not saved: %s is a link or a folder, and memory writes only files of its own", path)
		}
		// A file system's own clock is too coarse to put quick saves in order.
		return n.file, errors.Join(sharedfile.Write(path, n.text()), os.Chtimes(path, time.Time{}, time.Now()))
	})
	return &n, err
}

func (s *store) forget(name string) (n *note, err error) {
	_, err = s.change(func() (string, error) {
		if n, err = s.find(name); err != nil {
			return "", err
		}
		return n.file, os.Remove(filepath.Join(s.dir, n.file))
	})
	return n, err
}
