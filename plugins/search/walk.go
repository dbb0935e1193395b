package search

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/verboo-kernel/verboo/rules/permission"
)

// A file is an entry of a folder.
type file struct {
	path string      // absolute
	kind fs.FileMode // the type bits
}

func (f file) name() string { return f.path[strings.LastIndexByte(f.path, '/')+1:] }
func (f file) isLink() bool { return f.kind == fs.ModeSymlink }

// A walk finds the regular files below root, and links to such, that git does
// not ignore. It does not enter links to folders.
type walk struct {
	root, userHome string
	// depth is how many levels of folders are entered; negative means all.
	depth int
	// keep chooses the files to search, by their path relative to root. It is
	// called from several goroutines.
	keep func(relative string) bool
	// content, if set, is what a file must hold to be a hit.
	content *matcher

	crew crew
	mu   sync.Mutex
	findings
}

// findings are in no order.
type findings struct {
	hits []file
	// suspects are the searched files that the gate may refuse for what they are.
	suspects             []file
	searched, unreadable int
}

// share is how many files of a folder one worker reads at a time.
const share = 64

func (w *walk) run(ctx context.Context) error {
	w.crew.run(w.visit(ctx, w.root, w.depth, inheritedIgnores(w.root, w.userHome)))
	return ctx.Err()
}

// visit lists a folder and searches its files. It leaves the folders in it, and
// the rest of a long list, to other workers.
func (w *walk) visit(ctx context.Context, dir string, depth int, rules *ignores) task {
	return w.in(ctx, dir, func(folder descriptor, s *scratch) {
		entries, err := folder.list(strings.TrimSuffix(dir, "/")+"/", s.listing[:])
		if err != nil {
			w.add(findings{unreadable: 1})
		}
		rules := rules.within(dir, entries, w.userHome)
		files := entries[:0]
		for _, f := range entries {
			switch name := f.name(); {
			case name == ".git", name == ".hg", name == ".svn", name == ".jj":
			case !f.kind.IsDir():
				if w.wants(f, rules) {
					files = append(files, f)
				}
			case depth != 0 && !rules.has(f.path, true):
				w.crew.add(w.visit(ctx, f.path, depth-1, rules))
			}
		}
		own := min(share, len(files))
		for some := range slices.Chunk(files[own:], share) {
			w.crew.add(w.in(ctx, dir, func(folder descriptor, s *scratch) { w.search(ctx, folder, some, s) }))
		}
		w.search(ctx, folder, files[:own], s)
	})
}

// in returns a task that works with dir open. Opening a file from there spares
// the system a look-up of each part of its path.
func (w *walk) in(ctx context.Context, dir string, work func(descriptor, *scratch)) task {
	return func(s *scratch) {
		if ctx.Err() != nil {
			return
		}
		folder, err := anywhere.open(dir, syscall.O_DIRECTORY)
		if err != nil {
			w.add(findings{unreadable: 1})
			return
		}
		defer folder.close()
		work(folder, s)
	}
}

func (w *walk) wants(f file, rules *ignores) bool {
	if !w.keep(strings.TrimPrefix(f.path[len(w.root):], "/")) || rules.has(f.path, false) {
		return false
	}
	if f.isLink() {
		target, err := os.Stat(f.path)
		return err == nil && target.Mode().IsRegular()
	}
	return f.kind.IsRegular()
}

func (w *walk) search(ctx context.Context, folder descriptor, files []file, s *scratch) {
	found := findings{searched: len(files)}
	for _, f := range files {
		if f.isLink() || permission.HasSecretName(f.path) {
			found.suspects = append(found.suspects, f)
		}
		hit, err := true, error(nil)
		if w.content != nil {
			hit, err = w.content.isIn(ctx, &s.source, folder, f.name())
		}
		if hit {
			found.hits = append(found.hits, f)
		} else if err != nil {
			found.unreadable++
		}
	}
	w.add(found)
}

func (w *walk) add(found findings) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hits, w.suspects = append(w.hits, found.hits...), append(w.suspects, found.suspects...)
	w.searched += found.searched
	w.unreadable += found.unreadable
}
