package journal

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/verboo-kernel/verboo/events"
)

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
