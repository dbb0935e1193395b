// Package journal stores an agent's events in an append-only file: a header
// line with the format's version, then one event a line.
package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/verboo-kernel/verboo/events"
)

// Version is the format that this package writes, and the newest that it reads.
const Version = 1

var header = fmt.Sprintf("{\"journal_version\":%d}\n", Version)

// A Journal appends to one file, which it opens when it needs to. Whoever holds
// the session's [Store.Lock] may write its journals.
type Journal struct {
	path string

	mu       sync.Mutex
	file     *os.File
	unstored []byte // what the file did not take, kept for the next try
	created  bool   // the folder's entry is not yet synced
	err      error
}

// New returns the journal at path, which need not exist.
func New(path string) *Journal { return &Journal{path: path} }

// Path returns the file's name.
func (j *Journal) Path() string { return j.path }

// Append adds e, whose encoding is line. It survives the end of this process at
// once, and that of the machine after Sync. A failure is reported by Err.
func (j *Journal) Append(e *events.Event, line []byte) {
	if len(line) > largeField {
		line = storeLarge(j.path, e, line)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.unstored == nil {
		j.unstored = append(line, '\n')
	} else {
		j.unstored = append(append(j.unstored, line...), '\n')
	}
	j.err = j.write()
}

func (j *Journal) write() error {
	if j.file == nil {
		if err := j.open(); err != nil {
			return err
		}
	}
	n, err := j.file.Write(j.unstored)
	j.unstored = j.unstored[n:]
	if err == nil {
		j.unstored = nil
	}
	return err
}

func (j *Journal) open() error {
	if err := os.MkdirAll(filepath.Dir(j.path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	j.file = file
	if info.Size() == 0 && !j.created {
		j.created, j.unstored = true, append([]byte(header), j.unstored...)
	}
	return nil
}

// Err reports why some event is not in the file. It is nil again once a later
// Append has stored them all.
func (j *Journal) Err() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.err != nil {
		return fmt.Errorf("the journal cannot be written: %w", j.err)
	}
	return nil
}

// Sync waits until all that was appended is on the disk.
func (j *Journal) Sync() error {
	j.mu.Lock()
	file, created := j.file, j.created
	j.created = j.created && j.err != nil
	j.mu.Unlock()
	if err := j.Err(); err != nil || file == nil {
		return err
	}
	err := file.Sync()
	if created && err == nil {
		err = syncFolder(filepath.Dir(j.path))
	}
	if err != nil {
		return fmt.Errorf("the journal cannot be written: %w", err)
	}
	return nil
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Close releases the file until the next Append.
func (j *Journal) Close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.file != nil {
		_ = j.file.Close() // Sync is what reports a failed write
		j.file = nil
	}
}
