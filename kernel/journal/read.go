package journal

import (
	"bytes"
	"errors"
	"os"

	"github.com/verboo-kernel/verboo/events"
)

// Read visits the events from a byte cursor on, until visit returns false, and
// returns the cursor to go on from. It needs no lock: it passes over damage, and
// leaves a last line that is still being written for next time. Given names, it
// visits only those events, and spends next to nothing on the others.
func Read(path string, cursor int64, visit func(*events.Event) bool, names ...events.Name) (int64, error) {
	return scan(path, cursor, names, visit, nil)
}

// A damage is a run of bytes that holds no event.
type damage struct {
	offset int64
	data   []byte
}

// Recover visits every intact event, and leaves the file fit for appending. Any
// other bytes are moved to a file beside it, whose name it returns.
func Recover(path string, visit func(*events.Event)) (setAside string, err error) {
	var damages []damage
	end, err := scan(path, 0, nil, func(e *events.Event) bool { visit(e); return true },
		func(d damage) { damages = append(damages, d) })
	if err != nil {
		return "", err
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if len(damages) > 0 {
		setAside = path + ".damaged"
		if err := keep(setAside, damages); err != nil {
			return "", err
		}
	}
	// Blanks keep every event at its offset, so that readers' cursors hold.
	for _, d := range damages {
		if _, err := file.WriteAt(bytes.Repeat([]byte("\n"), len(d.data)), d.offset); err != nil {
			return "", err
		}
	}
	if end > 0 {
		last := make([]byte, 1)
		if _, err = file.ReadAt(last, end-1); err == nil && last[0] != '\n' {
			_, err = file.WriteAt([]byte("\n"), end)
		}
	}
	return setAside, err
}

func keep(path string, damages []damage) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	for _, d := range damages {
		_, failed := file.Write(append(d.data, '\n'))
		err = errors.Join(err, failed)
	}
	return errors.Join(err, file.Sync(), file.Close())
}
