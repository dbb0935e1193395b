package journal

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/verboo-kernel/verboo/events"
)

const extension = ".jsonl"

// A Store is a project's folder of sessions. A session is the main agent's
// journal, <id>.jsonl, and the folder <id> with its workers' journals and
// whatever plugins keep for it.
type Store struct{ Dir string }

// StoreOf returns a project's store.
func StoreOf(p events.Project) Store { return Store{p.SessionDir("")} }

// Path returns the name of an agent's journal.
func (s Store) Path(session, agent string) string {
	if agent == events.MainAgent {
		return filepath.Join(s.Dir, session+extension)
	}
	return filepath.Join(s.Dir, session, agent+extension)
}

// Workers returns the ids of a session's agents, other than the main one.
func (s Store) Workers(session string) ([]string, error) {
	return journalsIn(filepath.Join(s.Dir, session))
}

func journalsIn(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var ids []string
	for _, e := range entries {
		if id, ok := strings.CutSuffix(e.Name(), extension); ok {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// Lock makes the caller the session's one writer, until unlock or the end of its
// process. It creates the main journal if there is none.
func (s Store) Lock(session string) (unlock func(), err error) {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(s.Path(session, events.MainAgent), flock.SetPermissions(0o600))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, events.Errorf(events.CodeConflict, "session %s is in use by another verboo", session)
	}
	return func() { _ = lock.Close() }, nil
}
