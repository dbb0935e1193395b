package undo

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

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
