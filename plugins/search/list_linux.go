package search

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"slices"
	"syscall"
)

// Where the fields of a record are, as getdents64(2) lays them out.
const (
	lengthAt = 16
	typeAt   = 18
	nameAt   = 19
)

const usualRecord = 32 // bytes

// list returns the entries of the folder d, whose paths start with prefix.
// [os.File.ReadDir] makes more system calls and allocations, which add up in a walk.
func (d descriptor) list(prefix string, buffer []byte) (entries []file, err error) {
	for {
		n, err := syscall.ReadDirent(int(d), buffer)
		if errors.Is(err, syscall.EINTR) {
			continue
		} else if n <= 0 {
			return entries, err
		}
		entries = slices.Grow(entries, n/usualRecord)
		for rest := buffer[:n]; len(rest) > 0; rest = rest[binary.NativeEndian.Uint16(rest[lengthAt:]):] {
			name, _, _ := bytes.Cut(rest[nameAt:], []byte{0})
			if string(name) != "." && string(name) != ".." {
				path := prefix + string(name)
				entries = append(entries, file{path, kindOf(rest[typeAt], path)})
			}
		}
	}
}

func kindOf(recorded byte, path string) fs.FileMode {
	switch recorded {
	case syscall.DT_REG:
		return 0
	case syscall.DT_DIR:
		return fs.ModeDir
	}
	info, err := os.Lstat(path) // it is rare, or the file system records no types
	if err != nil {
		return fs.ModeIrregular
	}
	return info.Mode().Type()
}
