package journal

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
)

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
