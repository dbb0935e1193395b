package undo

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/plugins/internal/parallel"
)

// A staged file is one of git's blobs, with the stamp that the file in the work
// tree had when git read it.
type staged struct {
	blob                    string
	size, changed, modified int64
}

// staged returns the index's entries that git itself would trust.
func (r repo) staged(ctx context.Context) (map[string]staged, error) {
	index := filepath.Join(r.dir, ".git", "index")
	info, err := os.Stat(index)
	if err != nil { // a linked work tree or a submodule
		if index, err = r.output(ctx, nil, "rev-parse", "--path-format=absolute", "--git-path", "index"); err != nil {
			return nil, err
		}
		if info, err = os.Stat(strings.TrimSuffix(index, "\n")); err != nil {
			return nil, err
		}
	}
	text, err := r.output(ctx, nil, "ls-files", "-z", "--stage", "--debug")
	entries := make(map[string]staged, strings.Count(text, "\x00"))
	for text != "" {
		var head, line string
		head, text, _ = strings.Cut(text, "\x00")
		head, path, _ := strings.Cut(head, "\t")
		_, blob, _ := strings.Cut(head, " ")
		blob, merged := strings.CutSuffix(blob, " 0")
		entry := staged{blob: blob}
		for strings.HasPrefix(text, "  ") {
			line, text, _ = strings.Cut(text[2:], "\n")
			switch key, value, _ := strings.Cut(line, ": "); key {
			case "ctime":
				entry.changed = nanoseconds(value)
			case "mtime":
				entry.modified = nanoseconds(value)
			case "size":
				value, _, _ = strings.Cut(value, "\t")
				entry.size = number(value)
			}
		}
		// A file that is as new as the index may have changed again within the clock's tick.
		if merged && entry.modified < info.ModTime().UnixNano() {
			entries[path] = entry
		}
	}
	return entries, err
}

func nanoseconds(text string) int64 {
	seconds, rest, _ := strings.Cut(text, ":")
	return number(seconds)*int64(time.Second) + number(rest)
}

// number returns -1, which is no size or time, for text that is not a number.
func number(text string) int64 {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return -1
	}
	return n
}

// blobSizes returns each blob's size, or -1. The work is split, since git opens
// a file for every blob that is not packed.
func (r repo) blobSizes(ctx context.Context, blobs []string) ([]int64, error) {
	type answer struct {
		text string
		err  error
	}
	parts := slices.Collect(slices.Chunk(blobs, max(fewFiles, len(blobs)/parallel.Workers()+1)))
	answers := parallel.Map(parts, func(part []string) (a answer) {
		a.text, a.err = r.output(ctx, []byte(strings.Join(part, "\n")), "cat-file", "--buffer", "--batch-check=%(objectsize)")
		return a
	})
	var sizes []int64
	for _, a := range answers {
		if a.err != nil {
			return nil, a.err
		}
		for line := range strings.Lines(a.text) {
			sizes = append(sizes, number(strings.TrimSpace(line)))
		}
	}
	if len(sizes) != len(blobs) {
		return nil, fmt.Errorf("git gave %d sizes for %d blobs", len(sizes), len(blobs))
	}
	return sizes, nil
}

// readBlobs visits those of the blobs that still exist.
func (r repo) readBlobs(ctx context.Context, blobs []string, visit func(i int, content []byte) error) error {
	return r.git(ctx, []byte(strings.Join(blobs, "\n")), func(out *bufio.Reader) error {
		for i := range blobs {
			line, err := out.ReadString('\n')
			if err != nil {
				return nil // git's exit status tells why
			}
			size := number(strings.TrimSpace(line))
			if size < 0 {
				continue
			}
			content := make([]byte, size+1)
			if _, err := io.ReadFull(out, content); err != nil {
				return err
			}
			if err := visit(i, content[:size]); err != nil {
				return err
			}
		}
		return nil
	}, "cat-file", "--buffer", "--batch=%(objectsize)")
}
