package undo

import (
	"os"
	"path/filepath"

	"github.com/verboo-kernel/verboo/internal/sharedfile"
)

const (
	recordFile    = "undo.gob"
	formatVersion = 1
	maxTurns      = 100
)

// A record is a session's turns that changed files.
type record struct {
	Turns  []turn   // oldest first
	Undone []undone // the latest last
}

// A turn has changes, or says why they are not known.
type turn struct {
	ID, Root string
	Changes  []change
	Failure  string
}

// An undone is what one /undo or /rewind took back.
type undone struct {
	Turns []turn
	Made  []change
	// History is set if the conversation was cut, to what that left of it.
	History *historyMark
}

type historyMark struct{ Version, Total int }

// add joins t to the last turn if a stand-in has carried that one on.
func (r *record) add(t turn) {
	r.Undone = nil
	if last := len(r.Turns) - 1; last >= 0 && r.Turns[last].ID == t.ID && r.Turns[last].Root == t.Root && t.Failure == "" {
		r.Turns[last].Changes = compose(r.Turns[last].Changes, t.Changes)
		return
	}
	r.Turns = append(r.Turns[max(0, len(r.Turns)+1-maxTurns):], t)
}

// path names a file of the session's, which is deleted with it. Only the
// process that has the session open writes there.
func (d *lockedSession) path(name string) string {
	return filepath.Join(d.host.Setup.SessionDir(d.main.SessionID), name)
}

// update saves what change makes of the session's record, unless it fails.
func (d *lockedSession) update(change func(*record) error) error {
	var r record
	if err := load(d.path(recordFile), &r); err != nil {
		return err
	}
	if err := change(&r); err != nil {
		return err
	}
	if err := os.MkdirAll(d.path(""), 0o700); err != nil {
		return err
	}
	return save(d.path(recordFile), &r, sharedfile.Write)
}
