package journal

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
)

// Read visits the events from a byte cursor on, until visit returns false, and
// returns the cursor to go on from. It needs no lock: it passes over damage, and
// leaves a last line that is still being written for next time.
func Read(path string, cursor int64, visit func(*events.Event) bool) (int64, error) {
	return scan(path, cursor, visit, nil)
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
	end, err := scan(path, 0, func(e *events.Event) bool { visit(e); return true },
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

// scan reads a last line without its line end only if damaged is set.
func scan(path string, cursor int64, visit func(*events.Event) bool, damaged func(damage)) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return cursor, err
	}
	defer file.Close()
	if _, err := file.Seek(cursor, io.SeekStart); err != nil {
		return cursor, err
	}
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 32<<10), 1<<30)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		n := nextRun(data)
		if n == 0 && atEOF && damaged != nil {
			n = len(data)
		}
		if n == 0 {
			return 0, nil, nil
		}
		return n, data[:n], nil
	})
	for lines.Scan() {
		line, offset := lines.Bytes(), cursor
		cursor += int64(len(line))
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var e entry
		switch err := wire.Unmarshal(line, &e); {
		case e.Version > Version:
			return offset, fmt.Errorf("%s has format version %d: it needs a newer verboo", path, e.Version)
		case err == nil && e.Version > 0:
		case err == nil && e.Name != "":
			if e.Large != nil {
				e.loadLarge(path)
			}
			if !visit(&e.Event) {
				return cursor, nil
			}
		case damaged != nil:
			damaged(damage{offset, bytes.Clone(line)})
		}
	}
	return cursor, lines.Err()
}

// nextRun returns the length of the first line in data, or 0 if it is not whole.
// The zeros that a lost disk block leaves are a line of their own, so that the
// events on both sides of them survive.
func nextRun(data []byte) int {
	if rest := bytes.TrimLeft(data, "\x00"); len(rest) < len(data) {
		return len(data) - len(rest)
	}
	end := bytes.IndexByte(data, '\n') + 1
	line := data
	if end > 0 {
		line = data[:end]
	}
	if zero := bytes.IndexByte(line, 0); zero > 0 {
		return zero
	}
	return end
}
