package undo

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/verboo-kernel/verboo/internal/gitrun"
)

// maxFiles bounds a snapshot's listing, and maxLooseFiles that of a folder
// outside git, all of whose files must be copied.
const (
	maxFiles      = 500_000
	maxLooseFiles = 20_000
)

// A repo is a work tree that git is asked about. Every question only reads.
type repo struct {
	dir string
	// standIn is an empty repository that serves a folder which has none.
	standIn string
}

// looseRepo lets git list a folder that is in no repository.
func looseRepo(dir, standIn string) (repo, error) {
	return repo{dir, standIn}, errors.Join(
		os.MkdirAll(filepath.Join(standIn, "objects"), 0o700),
		os.MkdirAll(filepath.Join(standIn, "refs"), 0o700),
		writeOnce(filepath.Join(standIn, "HEAD"), "ref: refs/heads/main\n"))
}

func writeOnce(path, text string) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	return os.WriteFile(path, []byte(text), 0o600)
}

// git runs a command and hands its output to read. The repository's
// configuration gets no chance to run a program or reach a remote.
func (r repo) git(ctx context.Context, input []byte, read func(*bufio.Reader) error, args ...string) error {
	gitDir := r.standIn
	if gitDir == "" {
		gitDir = ".git"
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd := gitrun.Command(ctx, r.dir, slices.Concat([]string{
		"-c", "protocol.allow=never", "--no-replace-objects", "--git-dir", gitDir, "--work-tree", ".",
	}, args)...)
	cmd.Env = append(cmd.Env, "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=", "GIT_FLUSH=0")
	var complaint bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &complaint
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	if err := read(bufio.NewReaderSize(output, 64<<10)); err != nil {
		cancel()
		_ = cmd.Wait() // it was killed, for the reason in err
		return err
	}
	if err := cmd.Wait(); err != nil {
		return fmt.Errorf("git %s in %s: %w: %s", args[0], r.dir, err, bytes.TrimSpace(complaint.Bytes()))
	}
	return nil
}

func (r repo) output(ctx context.Context, input []byte, args ...string) (string, error) {
	var text strings.Builder
	err := r.git(ctx, input, func(out *bufio.Reader) error {
		_, err := out.WriteTo(&text)
		return err
	}, args...)
	return text.String(), err
}

// list returns the paths that are tracked or not ignored, and if asked, those
// that are ignored. A path that ends in a slash stands for a whole folder.
func (r repo) list(ctx context.Context, withIgnored bool) (paths, ignored []string, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		paths, err = r.lsFiles(ctx, "--cached")
		return err
	})
	if withIgnored {
		group.Go(func() (err error) {
			ignored, err = r.lsFiles(ctx, "--ignored", "--directory")
			return err
		})
	}
	err = group.Wait()
	// Git also names a folder that merely holds nothing but ignored files, and then those.
	var exact []string
	slices.Sort(ignored)
	for i, path := range ignored {
		if !strings.HasSuffix(path, "/") || i+1 == len(ignored) || !strings.HasPrefix(ignored[i+1], path) {
			exact = append(exact, path)
		}
	}
	return paths, exact, err
}

func (r repo) lsFiles(ctx context.Context, options ...string) (paths []string, err error) {
	limit := maxFiles
	if r.standIn != "" {
		limit, options = maxLooseFiles, append(options, "--exclude=node_modules/", "--exclude=.venv/", "--exclude=__pycache__/")
	}
	err = r.git(ctx, nil, func(out *bufio.Reader) error {
		for len(paths) <= limit {
			path, err := out.ReadString(0)
			if err != nil {
				return nil // the end; git's exit status tells of a fault
			}
			paths = append(paths, path[:len(path)-1])
		}
		return fmt.Errorf("%s holds more than %d files", r.dir, limit)
	}, append([]string{"ls-files", "-z", "--others", "--exclude-standard"}, options...)...)
	return paths, err
}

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
	parts := slices.Collect(slices.Chunk(blobs, max(fewFiles, len(blobs)/workers()+1)))
	answers := make([]string, len(parts))
	err := inParallel(len(parts), func(i int) (err error) {
		answers[i], err = r.output(ctx, []byte(strings.Join(parts[i], "\n")), "cat-file", "--buffer", "--batch-check=%(objectsize)")
		return err
	})
	var sizes []int64
	for line := range strings.Lines(strings.Join(answers, "")) {
		sizes = append(sizes, number(strings.TrimSpace(line)))
	}
	if err == nil && len(sizes) != len(blobs) {
		err = fmt.Errorf("git gave %d sizes for %d blobs", len(sizes), len(blobs))
	}
	return sizes, err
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
