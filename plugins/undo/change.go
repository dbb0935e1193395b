package undo

import (
	"context"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// A state is what a path holds. The zero value is nothing.
type state struct {
	Exists bool
	Mode   fs.FileMode
	Sum    string // empty if the content was not kept
}

func (s state) kept() bool { return !s.Exists || s.Sum != "" }

// A change is the difference in one file between two moments.
type change struct {
	Name          string
	Before, After state
	// Foreign is set if somebody else seems to have had a hand in it.
	Foreign bool
}

func (c change) reversed() change {
	c.Before, c.After = c.After, c.Before
	return c
}

// changes compares two snapshots, and sees to it that the store holds both
// sides of each change, since git may drop a blob.
func (c snapshotter) changes(ctx context.Context, before, after *snapshot) ([]change, error) {
	var names []string
	for name, f := range after.Files {
		if old := before.Files[name]; old != f && (old != nil || !before.ignores(name)) {
			names = append(names, name)
		}
	}
	for name := range before.Files {
		if after.Files[name] == nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	was, err := c.states(ctx, before, names)
	if err != nil {
		return nil, err
	}
	is, err := c.states(ctx, after, names)
	var changes []change
	for i, name := range names {
		if err == nil && (was[i] != is[i] || !is[i].kept()) {
			changes = append(changes, change{Name: name, Before: was[i], After: is[i]})
		}
	}
	return changes, err
}

func (c snapshotter) states(ctx context.Context, s *snapshot, names []string) ([]state, error) {
	states, borrowed := make([]state, len(names)), map[string][]int{}
	for i, name := range names {
		if f := s.Files[name]; f != nil {
			states[i] = state{true, f.Stamp.Mode, f.Sum}
			if f.Blob != "" {
				borrowed[f.Repo] = append(borrowed[f.Repo], i)
			}
		}
	}
	room := int64(maxSnapshotBytes)
	for dir, indexes := range borrowed {
		var blobs []string
		for _, i := range indexes {
			blobs = append(blobs, s.Files[names[i]].Blob)
		}
		var full error
		// If the repository is gone, so are its blobs: those files count as not kept.
		_ = repo{dir: filepath.Join(s.Root, dir)}.readBlobs(ctx, blobs, func(i int, content []byte) error {
			if room -= int64(len(content)); room >= 0 {
				states[indexes[i]].Sum, full = c.store.put(content)
			}
			return full
		})
		if full != nil {
			return nil, full
		}
	}
	return states, ctx.Err()
}

// compose joins lists of changes, oldest first, into one change for each file.
func compose(lists ...[]change) []change {
	byName := map[string]change{}
	for _, c := range slices.Concat(lists...) {
		if earlier, ok := byName[c.Name]; ok {
			c.Foreign = c.Foreign || earlier.Foreign || earlier.After != c.Before
			c.Before = earlier.Before
		}
		byName[c.Name] = c
	}
	maps.DeleteFunc(byName, func(_ string, c change) bool { return c.Before == c.After && c.After.kept() })
	return slices.SortedFunc(maps.Values(byName), func(a, b change) int { return strings.Compare(a.Name, b.Name) })
}
