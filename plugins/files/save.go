package files

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// create makes a file appear whole, and fails if the path exists by then.
func create(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	draft, err := newDraft(path, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := fill(draft, content); err != nil {
		return err
	}
	if os.Link(draft.Name(), path) == nil {
		return nil
	}
	if _, err := os.Lstat(path); err == nil {
		return errUnread
	}
	return os.Rename(draft.Name(), path) // the file system has no hard links
}

// replace renames a draft over the file, so that readers see the old content or
// the new. Where a draft cannot stand in for the file, it writes in place.
func (o *opened) replace(content []byte) error {
	if bytes.Equal(content, o.content) {
		return nil
	}
	owner, ok := o.info.Sys().(*syscall.Stat_t)
	if !ok || owner.Nlink > 1 {
		return o.overwrite(content)
	}
	draft, err := newDraft(o.Name(), 0o600)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		return o.overwrite(content)
	} else if err != nil {
		return err
	}
	err = o.promote(draft, owner, content)
	if err != nil {
		_ = os.Remove(draft.Name()) // the first error is the one that matters
	}
	if errors.Is(err, errNoLikeness) || errors.Is(err, syscall.EBUSY) { // busy: the file is a mount point
		return o.overwrite(content)
	}
	return err
}

var errNoLikeness = errors.New("the draft cannot take the file's owner, mode or attributes")

func (o *opened) promote(draft *os.File, owner *syscall.Stat_t, content []byte) error {
	defer draft.Close()
	if _, err := draft.Write(content); err != nil {
		return err
	}
	// The mode comes last, since writing and chown clear the set-id bits.
	if draft.Chown(int(owner.Uid), int(owner.Gid)) != nil || copyAttributes(o.File, draft) != nil || draft.Chmod(o.info.Mode()) != nil {
		return errNoLikeness
	}
	if err := draft.Close(); err != nil {
		return err
	}
	if !o.untouched() { // by a program that takes no lock
		return errStale
	}
	return os.Rename(draft.Name(), o.Name())
}

// overwrite keeps the inode, and puts the old content back if it fails.
func (o *opened) overwrite(content []byte) error {
	write := func(content []byte) error {
		if _, err := o.WriteAt(content, 0); err != nil {
			return err
		}
		return o.Truncate(int64(len(content)))
	}
	if err := write(content); err != nil {
		return errors.Join(err, write(o.content))
	}
	return o.Sync()
}

func newDraft(beside string, mode fs.FileMode) (*os.File, error) {
	return os.OpenFile(filepath.Join(filepath.Dir(beside), ".verboo-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
}

func fill(draft *os.File, content []byte) error {
	_, err := draft.Write(content)
	return errors.Join(err, draft.Close())
}

// copyAttributes copies extended attributes, which on Linux hold access lists too.
func copyAttributes(from, to *os.File) error {
	source, target := int(from.Fd()), int(to.Fd())
	if size, _ := unix.Flistxattr(source, nil); size <= 0 { // none, or none on this file system
		return nil
	}
	buffer := make([]byte, 64<<10)
	size, err := unix.Flistxattr(source, buffer)
	if err != nil {
		return err
	}
	for name := range strings.FieldsFuncSeq(string(buffer[:size]), func(r rune) bool { return r == 0 }) {
		if size, err = unix.Fgetxattr(source, name, buffer); err != nil {
			return err
		}
		if err := unix.Fsetxattr(target, name, buffer[:size], 0); err != nil {
			return err
		}
	}
	return nil
}
