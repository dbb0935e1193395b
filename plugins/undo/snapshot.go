package undo

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/verboo-kernel/verboo/internal/pathname"
)

// Copying this many files or bytes is quicker than asking git for them.
const (
	fewFiles = 64
	fewBytes = 4 << 20
)

// A snapshot is the state of every file of a work tree that git does not ignore.
type snapshot struct {
	Root    string
	Taken   int64 // when it began
	Files   map[string]*file
	Ignored []string // sorted; a folder's name ends in a slash
}

// A file's content is in the store, or in a repository, or not kept at all.
type file struct {
	Stamp stamp
	Sum   string
	// Blob is the content's id in the repository at Repo, which is relative to the root.
	Blob, Repo string
}

// A camera takes snapshots.
type camera struct {
	store   *store
	home    string // verboo's own, which is never part of a snapshot
	standIn string // see repo
}

// A shot is a snapshot in the making.
type shot struct {
	camera
	*snapshot
	previous *snapshot
	// closing is set at a turn's end. The previous snapshot's files are then
	// followed even if they have become ignored.
	closing bool
	room    int64
}

// take reads only the files that differ from previous, which may be nil.
func (c camera) take(ctx context.Context, root string, previous *snapshot, closing bool) (*snapshot, error) {
	previous = cmp.Or(previous, &snapshot{})
	s := shot{c, &snapshot{Root: root, Taken: time.Now().UnixNano(), Files: make(map[string]*file, len(previous.Files))}, previous, closing, maxSnapshotBytes}
	top, err := repo{dir: root}, error(nil)
	if !pathname.IsWorkTree(root) {
		top, err = looseRepo(root, c.standIn)
	}
	if err == nil {
		err = s.addRepo(ctx, top, "")
	}
	if err == nil && closing {
		unlisted := slices.DeleteFunc(slices.Collect(maps.Keys(previous.Files)), func(name string) bool { return s.Files[name] != nil })
		var fresh []string
		if fresh, _, err = s.stamp(unlisted); err == nil {
			err = s.copy(ctx, fresh)
		}
	}
	s.dropBehindLinks()
	slices.Sort(s.Ignored)
	return s.snapshot, err
}

// addRepo adds a repository's files, and those of the repositories inside it.
func (s *shot) addRepo(ctx context.Context, r repo, prefix string) error {
	names, ignored, err := r.list(ctx, !s.closing)
	if err != nil {
		return err
	}
	for _, name := range ignored {
		s.Ignored = append(s.Ignored, prefix+name)
	}
	for i, name := range names {
		names[i] = prefix + strings.TrimSuffix(name, "/")
	}
	if home, inside := pathname.Below(s.Root, s.home); inside {
		names = slices.DeleteFunc(names, func(name string) bool { return name == home || strings.HasPrefix(name, home+"/") })
	}
	fresh, folders, err := s.stamp(names)
	if err != nil {
		return err
	}
	if r.standIn == "" && (len(fresh) > fewFiles || s.size(fresh) > fewBytes) {
		fresh = s.borrow(ctx, r, prefix, fresh)
	}
	if err := s.copy(ctx, fresh); err != nil {
		return err
	}
	for _, folder := range folders {
		if dir := filepath.Join(s.Root, folder); pathname.IsWorkTree(dir) {
			if err := s.addRepo(ctx, repo{dir: dir}, folder+"/"); err != nil {
				return err
			}
		}
	}
	return nil
}

// stamp adds the files among names, and returns those whose content is not known yet.
func (s *shot) stamp(names []string) (fresh, folders []string, err error) {
	stamps, exists, known := make([]stamp, len(names)), make([]bool, len(names)), make([]*file, len(names))
	err = inParallel(len(names), func(i int) (err error) {
		stamps[i], err = stampOf(s.Root + "/" + names[i])
		if exists[i] = err == nil; exists[i] {
			known[i] = s.known(names[i], stamps[i])
		} else if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, fs.ErrPermission) {
			return nil
		}
		return err
	})
	for i, name := range names {
		switch {
		case !exists[i] || stamps[i].Mode == fs.ModeIrregular:
		case stamps[i].Mode.IsDir():
			folders = append(folders, name)
		case known[i] != nil:
			s.Files[name] = known[i]
		case s.Files[name] == nil: // git lists a file once for each side of a conflict
			s.Files[name] = &file{Stamp: stamps[i]}
			fresh = append(fresh, name)
		}
	}
	return fresh, folders, err
}

// known returns the previous snapshot's file if it still holds.
func (s *shot) known(name string, now stamp) *file {
	f := s.previous.Files[name]
	switch {
	case f == nil || f.Stamp != now:
		return nil
	case f.Sum == "" && f.Blob == "": // reading it would fail again, or is no use at a turn's end
		if s.closing {
			return f
		}
	case latest(now.Changed) >= s.previous.Taken: // it may have changed again within the clock's tick
	case s.closing || f.Blob != "" || s.store.touch(f.Sum):
		return f
	}
	return nil
}

func (s *shot) size(names []string) (total int64) {
	for _, name := range names {
		total += s.Files[name].Stamp.Size
	}
	return total
}

// borrow points files at git's own blobs, and returns those that have none. It
// is only a short cut, so if git fails they are all copied.
func (s *shot) borrow(ctx context.Context, r repo, prefix string, names []string) (rest []string) {
	index, err := r.staged(ctx)
	if err != nil {
		return names
	}
	var clean, blobs []string
	for _, name := range names {
		entry, now := index[name[len(prefix):]], s.Files[name].Stamp
		if entry.size == now.Size && entry.modified == now.Modified && entry.changed == now.Changed && now.Size <= maxFileBytes {
			clean, blobs = append(clean, name), append(blobs, entry.blob)
		} else {
			rest = append(rest, name)
		}
	}
	sizes, err := r.blobSizes(ctx, blobs)
	if err != nil {
		return names
	}
	for i, name := range clean {
		// A blob of another size went through a filter or had its line ends changed.
		if f := s.Files[name]; sizes[i] == f.Stamp.Size {
			f.Blob, f.Repo = blobs[i], prefix
		} else {
			rest = append(rest, name)
		}
	}
	return rest
}

// copy puts files in the store, the smallest first while there is room.
func (s *shot) copy(ctx context.Context, names []string) error {
	slices.SortFunc(names, func(a, b string) int { return cmp.Compare(s.Files[a].Stamp.Size, s.Files[b].Stamp.Size) })
	for i, name := range names {
		size := s.Files[name].Stamp.Size
		if size > min(maxFileBytes, s.room) {
			names = names[:i]
			break
		}
		s.room -= size
	}
	return inParallel(len(names), func(i int) error {
		f := s.Files[names[i]]
		content, err := f.Stamp.content(s.Root + "/" + names[i])
		if err != nil {
			return nil // it is unreadable or gone, and so not kept
		}
		f.Sum, err = s.store.put(content)
		return cmp.Or(err, ctx.Err())
	})
}

// dropBehindLinks removes tracked files that were reached through a link which
// has taken their folder's place.
func (s *snapshot) dropBehindLinks() {
	links := map[string]bool{}
	for name, f := range s.Files {
		if f.Stamp.isLink() {
			links[name] = true
		}
	}
	if len(links) == 0 {
		return
	}
	for name := range s.Files {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if links[dir] {
				delete(s.Files, name)
			}
		}
	}
}

// ignores reports whether name was ignored, or in an ignored folder.
func (s *snapshot) ignores(name string) bool {
	_, found := slices.BinarySearch(s.Ignored, name)
	for dir := path.Dir(name); dir != "." && !found; dir = path.Dir(dir) {
		_, found = slices.BinarySearch(s.Ignored, dir+"/")
	}
	return found
}

func workers() int { return min(runtime.GOMAXPROCS(0), 8) }

// inParallel calls work with each number below n, until one call fails.
func inParallel(n int, work func(i int) error) error {
	var group errgroup.Group
	stride := min(workers(), n)
	for first := range stride {
		group.Go(func() (err error) {
			for i := first; i < n && err == nil; i += stride {
				err = work(i)
			}
			return err
		})
	}
	return group.Wait()
}
