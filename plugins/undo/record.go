package undo

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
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
func (d *desk) path(name string) string {
	return filepath.Join(d.host.Setup.StateDir, "sessions", d.main.SessionID, name)
}

// update saves what change makes of the session's record, unless it fails.
func (d *desk) update(change func(*record) error) error {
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

// save uses gob because a file's name need not be UTF-8, which JSON's must.
func save[T any](path string, value *T, write func(string, []byte) error) error {
	data := bytes.NewBuffer([]byte{formatVersion})
	if err := gob.NewEncoder(data).Encode(value); err != nil {
		return err
	}
	return write(path, data.Bytes())
}

// load leaves value as it is if there is no file.
func load[T any](path string, value *T) error {
	data, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case len(data) == 0 || data[0] != formatVersion:
		return fmt.Errorf("%s is damaged, or from another version of verboo", path)
	}
	if err := gob.NewDecoder(bytes.NewReader(data[1:])).Decode(value); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}
