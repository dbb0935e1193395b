package undo

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
