package undo

import (
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A stamp is what the file system says of a path. While it stays the same, so
// does the content.
type stamp struct {
	Mode  fs.FileMode
	Size  int64
	Inode uint64
	// Times are in nanoseconds. No program can set Changed back.
	Modified, Changed int64
}

func stampOf(path string) (stamp, error) {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return stamp{}, &fs.PathError{Op: "lstat", Path: path, Err: err}
	}
	mode := fs.FileMode(stat.Mode).Perm()
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFLNK:
		mode = fs.ModeSymlink
	case unix.S_IFDIR:
		mode = fs.ModeDir
	default:
		mode = fs.ModeIrregular
	}
	return stamp{mode, stat.Size, stat.Ino, stat.Mtim.Nano(), stat.Ctim.Nano()}, nil
}

func (s stamp) isLink() bool { return s.Mode == fs.ModeSymlink }

// content reads a file, or where a link points.
func (s stamp) content(path string) ([]byte, error) {
	if s.isLink() {
		target, err := os.Readlink(path)
		return []byte(target), err
	}
	return os.ReadFile(path)
}

// latest returns the last moment at which a file can have been given this time.
// File times come from a clock that ticks every few milliseconds, and some file
// systems round them down to seconds.
func latest(fileTime int64) int64 {
	if fileTime%int64(time.Second) == 0 {
		return fileTime + int64(2*time.Second)
	}
	return fileTime + int64(12*time.Millisecond)
}
