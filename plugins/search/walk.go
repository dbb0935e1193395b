package search

import (
	"context"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// A file is a regular file, or a link to one.
type file struct {
	path string // absolute
	link bool
}

// A walk lists the files below root that git does not ignore. It does not enter
// links to folders.
type walk struct {
	root, userHome string
	// depth is how many levels of folders are entered; negative means all.
	depth int
	// keep is given a path relative to root, from several goroutines.
	keep func(relative string) bool

	workers    errgroup.Group
	mu         sync.Mutex
	files      []file // in no order
	unreadable int    // folders
}

func parallelism() int { return min(runtime.GOMAXPROCS(0), 8) }

func (w *walk) run(ctx context.Context) error {
	// Twice as many workers as can run, so that none idles while another reads a folder.
	w.workers.SetLimit(2 * parallelism())
	w.visit(ctx, w.root, w.depth, inheritedIgnores(w.root, w.userHome))
	_ = w.workers.Wait() // they return no errors
	return ctx.Err()
}

func (w *walk) visit(ctx context.Context, dir string, depth int, rules *ignores) {
	if ctx.Err() != nil {
		return
	}
	entries, err := readDir(dir)
	prefix := strings.TrimSuffix(dir, "/") + "/"
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".git" }) {
		rules = repositoryIgnores(dir, w.userHome)
	}
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ignoreName && e.Type().IsRegular() }) {
		rules = rules.with(dir, prefix+ignoreName)
	}

	var found []file
	skip := len(strings.TrimSuffix(w.root, "/")) + 1
	for _, entry := range entries {
		switch entry.Name() {
		case ".git", ".hg", ".svn", ".jj":
			continue
		}
		path, kind := prefix+entry.Name(), entry.Type()
		switch {
		case kind.IsDir():
			if depth != 0 && !rules.has(path, true) {
				w.enter(ctx, path, depth-1, rules)
			}
		case !w.keep(path[skip:]) || rules.has(path, false):
		case kind.IsRegular():
			found = append(found, file{path: path})
		case kind == fs.ModeSymlink:
			if target, err := os.Stat(path); err == nil && target.Mode().IsRegular() {
				found = append(found, file{path: path, link: true})
			}
		}
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	if w.files = append(w.files, found...); err != nil {
		w.unreadable++
	}
}

func (w *walk) enter(ctx context.Context, dir string, depth int, rules *ignores) {
	visit := func() error { w.visit(ctx, dir, depth, rules); return nil }
	if !w.workers.TryGo(visit) {
		w.visit(ctx, dir, depth, rules)
	}
}

// readDir is os.ReadDir without the sorting.
func readDir(dir string) ([]fs.DirEntry, error) {
	fd, err := open(dir, syscall.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	f := os.NewFile(uintptr(fd), dir)
	defer f.Close()
	return f.ReadDir(-1)
}

func sortByPath(files []file) {
	slices.SortFunc(files, func(a, b file) int { return strings.Compare(a.path, b.path) })
}
