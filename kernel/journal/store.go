package journal

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/verboo-kernel/verboo/events"
)

const extension = ".jsonl"

// A Store is a project's folder of sessions. A session is the main agent's
// journal, <id>.jsonl, and the folder <id> with its workers' journals and
// whatever plugins keep for it.
type Store struct{ Dir string }

// StoreOf returns a project's store.
func StoreOf(p events.Project) Store { return Store{filepath.Join(p.StateDir, "sessions")} }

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

// Find returns the id of the session that is named prefix, or of the only one
// that starts with it.
func (s Store) Find(prefix string) (string, error) {
	ids, err := journalsIn(s.Dir)
	if err != nil {
		return "", err
	}
	if slices.Contains(ids, prefix) {
		return prefix, nil
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return prefix == "" || !strings.HasPrefix(id, prefix) })
	switch len(ids) {
	case 0:
		return "", events.Errorf(events.CodeNotFound, "this project has no session %q; \"verboo sessions\" lists them", prefix)
	case 1:
		return ids[0], nil
	default:
		return "", events.Errorf(events.CodeInvalid, "%d sessions start with %q; give more of the id", len(ids), prefix)
	}
}

// byAge returns each session's id, time and size, newest first.
func (s Store) byAge() ([]events.Session, error) {
	ids, err := journalsIn(s.Dir)
	var sessions []events.Session
	for _, id := range ids {
		if info, err := os.Stat(s.Path(id, events.MainAgent)); err == nil {
			sessions = append(sessions, events.Session{ID: id, Updated: info.ModTime(), Bytes: info.Size()})
		}
	}
	slices.SortFunc(sessions, func(a, b events.Session) int { return b.Updated.Compare(a.Updated) })
	return sessions, err
}

// describe fills in the folder and subject, and reports whether anything
// happened in the session.
func (s Store) describe(session *events.Session) (used bool) {
	_, _ = Read(s.Path(session.ID, events.MainAgent), 0, func(e *events.Event) bool { // unreadable counts as unused
		session.Cwd = cmp.Or(session.Cwd, e.Cwd)
		used = used || e.Name != events.SessionStart && e.Name != events.SessionEnd
		session.Subject = e.TaskSubject
		return session.Subject == ""
	})
	return used
}

// List returns the sessions in which anything happened, newest first.
func (s Store) List() ([]events.Session, error) {
	all, err := s.byAge()
	sessions := []events.Session{}
	for _, session := range all {
		if s.describe(&session) {
			sessions = append(sessions, session)
		}
	}
	return sessions, err
}

// Latest returns the id of the newest session that was started in cwd.
func (s Store) Latest(cwd string) (string, error) {
	all, err := s.byAge()
	if err != nil {
		return "", err
	}
	for _, session := range all {
		if s.describe(&session) && session.Cwd == cwd {
			return session.ID, nil
		}
	}
	return "", events.Errorf(events.CodeNotFound, "there is no session to continue in %s", cwd)
}

// Delete removes a session that is not in use.
func (s Store) Delete(session string) error {
	unlock, err := s.Lock(session)
	if err != nil {
		return err
	}
	defer unlock()
	main := s.Path(session, events.MainAgent)
	return errors.Join(os.RemoveAll(filepath.Join(s.Dir, session)), os.RemoveAll(main+".damaged"), os.Remove(main))
}

// Prune deletes the sessions last written before a time, and counts them.
func (s Store) Prune(before time.Time) (deleted int, err error) {
	all, err := s.byAge()
	for _, session := range all {
		if !session.Updated.Before(before) {
			continue
		}
		if failed := s.Delete(session.ID); failed == nil {
			deleted++
		} else if events.CodeOf(failed) != events.CodeConflict {
			err = errors.Join(err, failed)
		}
	}
	return deleted, err
}

// Retain prunes what is older than keep, unless that is zero. It looks once a
// day at most, and then tries again what it could not delete.
func (s Store) Retain(keep time.Duration) {
	mark := filepath.Join(s.Dir, ".pruned")
	if info, err := os.Stat(mark); keep <= 0 || err == nil && time.Since(info.ModTime()) < 24*time.Hour {
		return
	}
	if os.WriteFile(mark, nil, 0o600) == nil {
		_, _ = s.Prune(time.Now().Add(-keep))
	}
}
