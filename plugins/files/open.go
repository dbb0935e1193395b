package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	lockWait  = 10 * time.Second
	lockRetry = time.Millisecond
)

var (
	errFolder  = errors.New("this is a folder, not a file")
	errSpecial = errors.New("not a regular file; FIFOs, sockets and devices are refused")
	errLocked  = errors.New("another program holds a lock on the file")
)

// openRegular opens a resolved path. It looks first, since merely opening a
// device can have effects, and again after, since the path may have changed.
func openRegular(path string, flag int) (*os.File, fs.FileInfo, error) {
	if _, err := regular(os.Lstat(path)); err != nil {
		return nil, nil, err
	}
	f, err := os.OpenFile(path, flag|syscall.O_NONBLOCK|syscall.O_NOFOLLOW|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := regular(f.Stat())
	if err != nil {
		f.Close()
		return nil, nil, err
	}
	return f, info, nil
}

func regular(info fs.FileInfo, err error) (fs.FileInfo, error) {
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errFolder
	case info.Mode()&fs.ModeSymlink != 0: // only a loop leaves one in a resolved path
		return nil, syscall.ELOOP
	case !info.Mode().IsRegular():
		return nil, errSpecial
	}
	return info, nil
}

// An opened file is locked against all agents of all processes until it is closed.
// The lock is on the file itself, so it holds for each of its names and leaves
// nothing behind.
type opened struct {
	*os.File
	info    fs.FileInfo
	content []byte
}

func openLocked(ctx context.Context, path string, flag int) (*opened, error) {
	for start := time.Now(); ctx.Err() == nil; time.Sleep(lockRetry) {
		f, _, err := openRegular(path, flag)
		if err != nil {
			return nil, err
		}
		o := &opened{File: f}
		if err = o.load(); err == nil {
			return o, nil
		}
		f.Close()
		if !errors.Is(err, errLocked) || time.Since(start) > lockWait {
			return nil, err
		}
	}
	return nil, ctx.Err()
}

func (o *opened) load() (err error) {
	// Any other error is from a file system without locks, where work must go on.
	if err := syscall.Flock(int(o.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return errLocked
	}
	if o.info, err = o.Stat(); err != nil {
		return err
	}
	if !o.untouched() { // the lock's last holder replaced the file
		return errLocked
	}
	if o.info.Size() > maxChangeBytes {
		return fmt.Errorf("the file is larger than %d MB; change it with a shell command", maxChangeBytes>>20)
	}
	content := bytes.NewBuffer(make([]byte, 0, o.info.Size()+bytes.MinRead))
	_, err = content.ReadFrom(o.File)
	o.content = content.Bytes()
	return err
}

// untouched reports whether the path still names the file as it was when locked.
func (o *opened) untouched() bool {
	now, err := os.Lstat(o.Name())
	return err == nil && os.SameFile(now, o.info) && now.Size() == o.info.Size() && now.ModTime().Equal(o.info.ModTime())
}

// explain names the file in err, once, and for a missing file one that may be meant.
func explain(path string, err error) error {
	if err == nil {
		return nil
	}
	if system, ok := errors.AsType[*fs.PathError](err); ok {
		err = system.Err
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w", path, err)
	}
	stem := func(name string) string { return strings.TrimSuffix(name, filepath.Ext(name)) }
	dir, name := filepath.Split(path)
	siblings, _ := os.ReadDir(dir) // without the folder there is no hint
	for _, sibling := range siblings {
		if stem(name) != "" && strings.EqualFold(stem(sibling.Name()), stem(name)) {
			return fmt.Errorf("%s does not exist; did you mean %s?", path, sibling.Name())
		}
	}
	return fmt.Errorf("%s does not exist", path)
}
