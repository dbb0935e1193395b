package search

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/verboo-kernel/verboo/rules/permission"
)

// A file is a regular file, or a link to one.
type file struct {
	path string // absolute
	link bool
}

// A walk finds files below root that git does not ignore. It does not enter
// links to folders. Its functions are called from several goroutines.
type walk struct {
	root, userHome string
	// depth is how many levels of folders are entered; negative means all.
	depth int
	// keep chooses the files to search, by their path relative to root.
	keep func(relative string) bool
	// matches chooses the hits among them. The folder is open, which
	// spares the system a look-up of each part of the path.
	matches func(folder descriptor, name string) (bool, error)

	workers errgroup.Group
	mu      sync.Mutex
	findings
}

// findings are in no order.
type findings struct {
	hits []file
	// suspects are the searched files that the gate may refuse for what they are.
	suspects             []file
	searched, unreadable int
}

// share is how many files of a folder one worker searches at a time.
const share = 32

func (w *walk) run(ctx context.Context) error {
	// Twice as many workers as can run, so that none idles while another waits.
	w.workers.SetLimit(2 * min(runtime.GOMAXPROCS(0), 8))
	w.visit(ctx, w.root, w.depth, inheritedIgnores(w.root, w.userHome))
	_ = w.workers.Wait() // they return no errors
	return ctx.Err()
}

// do gives work to a free worker, or else does it now.
func (w *walk) do(work func()) {
	if !w.workers.TryGo(func() error { work(); return nil }) {
		work()
	}
}

func (w *walk) visit(ctx context.Context, dir string, depth int, rules *ignores) {
	if ctx.Err() != nil {
		return
	}
	folders, rules := w.searchFolder(ctx, dir, rules)
	for _, folder := range folders {
		if depth != 0 {
			w.do(func() { w.visit(ctx, folder, depth-1, rules) })
		}
	}
}

// searchFolder searches the files in dir, and returns its folders and their rules.
func (w *walk) searchFolder(ctx context.Context, dir string, rules *ignores) ([]string, *ignores) {
	fd, err := anywhere.open(dir, syscall.O_DIRECTORY)
	if err != nil {
		w.add(findings{unreadable: 1})
		return nil, nil
	}
	folder := os.NewFile(uintptr(fd), dir)
	defer folder.Close()
	entries, err := folder.ReadDir(-1)
	if err != nil {
		w.add(findings{unreadable: 1})
	}
	rules = rules.within(dir, entries, w.userHome)
	files, folders := w.choose(dir, entries, rules)

	var searching sync.WaitGroup
	for len(files) > share {
		some := files[:share]
		files = files[share:]
		searching.Add(1)
		w.do(func() { defer searching.Done(); w.add(w.search(ctx, fd, some)) })
	}
	w.add(w.search(ctx, fd, files))
	searching.Wait()
	return folders, rules
}

// choose returns the files to search and the folders to enter.
func (w *walk) choose(dir string, entries []fs.DirEntry, rules *ignores) (files []file, folders []string) {
	prefix := strings.TrimSuffix(dir, "/") + "/"
	skip := len(strings.TrimSuffix(w.root, "/")) + 1
	for _, entry := range entries {
		switch entry.Name() {
		case ".git", ".hg", ".svn", ".jj":
			continue
		}
		path, kind := prefix+entry.Name(), entry.Type()
		switch {
		case kind.IsDir():
			if !rules.has(path, true) {
				folders = append(folders, path)
			}
		case !w.keep(path[skip:]) || rules.has(path, false):
		case kind.IsRegular():
			files = append(files, file{path: path})
		case kind == fs.ModeSymlink:
			if target, err := os.Stat(path); err == nil && target.Mode().IsRegular() {
				files = append(files, file{path: path, link: true})
			}
		}
	}
	return files, folders
}

func (w *walk) search(ctx context.Context, folder descriptor, files []file) (found findings) {
	found.searched = len(files)
	for _, f := range files {
		if ctx.Err() != nil {
			break
		}
		if f.link || permission.HasSecretName(f.path) {
			found.suspects = append(found.suspects, f)
		}
		if hit, err := w.matches(folder, filepath.Base(f.path)); hit {
			found.hits = append(found.hits, f)
		} else if err != nil {
			found.unreadable++
		}
	}
	return found
}

func (w *walk) add(found findings) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hits, w.suspects = append(w.hits, found.hits...), append(w.suspects, found.suspects...)
	w.searched += found.searched
	w.unreadable += found.unreadable
}
