package undo

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/plugins/internal/parallel"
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

// A snapshotter takes snapshots.
type snapshotter struct {
	store   *store
	home    string // verboo's own, which is never part of a snapshot
	standIn string // see repo
}

// A partialSnapshot is a snapshot in the making.
type partialSnapshot struct {
	snapshotter
	*snapshot
	previous *snapshot
	// closing is set at a turn's end. The previous snapshot's files are then
	// followed even if they have become ignored.
	closing bool
	room    int64
}

// take reads only the files that differ from previous, which may be nil.
func (c snapshotter) take(ctx context.Context, root string, previous *snapshot, closing bool) (*snapshot, error) {
	previous = cmp.Or(previous, &snapshot{})
	s := partialSnapshot{c, &snapshot{Root: root, Taken: time.Now().UnixNano(), Files: make(map[string]*file, len(previous.Files))}, previous, closing, maxSnapshotBytes}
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
		if fresh, _, err = s.addFiles(unlisted); err == nil {
			err = s.copy(ctx, fresh)
		}
	}
	s.dropBehindLinks()
	slices.Sort(s.Ignored)
	return s.snapshot, err
}

// addRepo adds a repository's files, and those of the repositories inside it.
func (s *partialSnapshot) addRepo(ctx context.Context, r repo, prefix string) error {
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
	fresh, folders, err := s.addFiles(names)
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

// addFiles adds the files among names, and returns those whose content is not known yet.
func (s *partialSnapshot) addFiles(names []string) (fresh, folders []string, err error) {
	type status struct {
		stamp
		known *file
		err   error
	}
	statuses := parallel.Map(names, func(name string) status {
		now, err := stampOf(s.Root + "/" + name)
		if err != nil {
			return status{err: err}
		}
		return status{now, s.known(name, now), nil}
	})
	for i, name := range names {
		switch now := statuses[i]; {
		case errors.Is(now.err, fs.ErrNotExist), errors.Is(now.err, syscall.ENOTDIR), errors.Is(now.err, fs.ErrPermission):
		case now.err != nil:
			return nil, nil, now.err
		case now.Mode == fs.ModeIrregular:
		case now.Mode.IsDir():
			folders = append(folders, name)
		case now.known != nil:
			s.Files[name] = now.known
		case s.Files[name] == nil: // git lists a file once for each side of a conflict
			s.Files[name] = &file{Stamp: now.stamp}
			fresh = append(fresh, name)
		}
	}
	return fresh, folders, nil
}

// known returns the previous snapshot's file if it still holds.
func (s *partialSnapshot) known(name string, now stamp) *file {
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

func (s *partialSnapshot) size(names []string) (total int64) {
	for _, name := range names {
		total += s.Files[name].Stamp.Size
	}
	return total
}

// borrow points files at git's own blobs, and returns those that have none. It
// is only a short cut, so if git fails they are all copied.
func (s *partialSnapshot) borrow(ctx context.Context, r repo, prefix string, names []string) (rest []string) {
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
func (s *partialSnapshot) copy(ctx context.Context, names []string) error {
	slices.SortFunc(names, func(a, b string) int { return cmp.Compare(s.Files[a].Stamp.Size, s.Files[b].Stamp.Size) })
	for i, name := range names {
		size := s.Files[name].Stamp.Size
		if size > min(maxFileBytes, s.room) {
			names = names[:i]
			break
		}
		s.room -= size
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	sums := parallel.Map(names, func(name string) string {
		if ctx.Err() != nil {
			return ""
		}
		content, err := s.Files[name].Stamp.content(s.Root + "/" + name)
		if err != nil {
			return "" // it is unreadable or gone, and so not kept
		}
		sum, err := s.store.put(content)
		if err != nil {
			fail(err)
		}
		return sum
	})
	for i, name := range names {
		s.Files[name].Sum = sums[i]
	}
	return context.Cause(ctx)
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
