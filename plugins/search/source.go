package search

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/verboo-kernel/verboo/plugins/internal/workfile"
)

const (
	// blockBytes is small enough to be searched while it is still in the CPU's cache.
	blockBytes = 64 << 10
	// maxBlockBytes bounds a line, and the reach of a multiline match.
	maxBlockBytes = 64 << 20
)

var errBinary = errors.New("binary file")

// A descriptor is an open file. An os.File takes several more system calls,
// which count when most files are a few kilobytes.
type descriptor int

// anywhere stands in for the folder of an absolute path.
const anywhere descriptor = unix.AT_FDCWD

// open opens a file in the folder d.
func (d descriptor) open(name string, flag int) (descriptor, error) {
	for {
		fd, err := unix.Openat(int(d), name, flag|syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
		if !errors.Is(err, syscall.EINTR) {
			return descriptor(fd), err
		}
	}
}

func (d descriptor) close() { _ = syscall.Close(int(d)) } // nothing was written

func (d descriptor) Read(p []byte) (int, error) {
	for {
		switch n, err := syscall.Read(int(d), p); {
		case err == nil && n == 0:
			return 0, io.EOF
		case err == nil:
			return n, nil
		case !errors.Is(err, syscall.EINTR):
			return 0, err
		}
	}
}

// A source reads text files in blocks of whole lines, all in one buffer.
type source struct{ buffer []byte }

// read passes the file's blocks to use, for as long as that returns true.
// With whole, the file is one block, with LF line ends.
func (s *source) read(ctx context.Context, folder descriptor, name string, whole bool, use func(block []byte) bool) error {
	fd, err := folder.open(name, syscall.O_NONBLOCK) // it may have become a FIFO
	if err != nil {
		return err
	}
	defer fd.close()
	if s.buffer == nil {
		s.buffer = make([]byte, blockBytes)
	}

	var r io.Reader = fd
	n, err := io.ReadFull(r, s.buffer[:blockBytes])
	if wide := workfile.UTF16(s.buffer[:n]); wide != nil {
		r = wide.NewDecoder().Reader(io.MultiReader(bytes.NewReader(bytes.Clone(s.buffer[:n])), fd))
		n, err = io.ReadFull(r, s.buffer[:blockBytes])
	}
	if workfile.IsBinary(s.buffer[:n]) {
		return errBinary
	}
	if rest, ok := bytes.CutPrefix(s.buffer[:n], []byte(workfile.BOM)); ok {
		n = copy(s.buffer, rest)
	}

	for fresh := 0; ctx.Err() == nil; {
		last := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !last {
			return err
		}
		end := 0
		if last || n >= maxBlockBytes {
			end = n
		} else if at := bytes.LastIndexByte(s.buffer[fresh:n], '\n'); at >= 0 && !whole {
			end = fresh + at + 1
		}
		if end > 0 && !use(normal(s.buffer[:end], whole)) || last {
			return nil
		}
		fresh = n - end
		if end > 0 {
			copy(s.buffer, s.buffer[end:n])
		}
		s.buffer = slices.Grow(s.buffer[:fresh], blockBytes)[:fresh+blockBytes]
		n, err = io.ReadFull(r, s.buffer[fresh:])
		n += fresh
	}
	return ctx.Err()
}

func normal(block []byte, whole bool) []byte {
	if whole && bytes.IndexByte(block, '\r') >= 0 {
		return bytes.ReplaceAll(block, []byte("\r\n"), []byte("\n"))
	}
	return block
}
