package search

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
)

// The folders need several workers each, and the longest several reads of its list.
func TestAWalkSearchesEachFileOfALongFolderOnce(t *testing.T) {
	root := t.TempDir()
	var want []string
	files := 0
	for _, size := range []int{share, share + 1, 2 * share, 700} {
		for i := range size {
			path := filepath.Join(root, fmt.Sprint(size), fmt.Sprintf("a file with the number %d", i))
			if files++; i%7 == 0 {
				e2e.WriteFile(t, path, "hay")
			} else {
				e2e.WriteFile(t, path, "needle")
				want = append(want, path)
			}
		}
	}
	needle, _ := newMatcher("needle", false, false)
	open := func() int {
		descriptors, _ := os.ReadDir("/dev/fd")
		return len(descriptors)
	}
	before := open()
	w := &walk{root: root, depth: -1, keep: func(string) bool { return true }, content: needle}
	e2e.NoError(t, w.run(t.Context()))
	if after := open(); after > before {
		t.Errorf("%d descriptors were left open", after-before)
	}
	var got []string
	for _, f := range w.hits {
		got = append(got, f.path)
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) || w.searched != files || w.unreadable != 0 {
		t.Errorf("%d hits in %d files, %d unreadable; want %d in %d", len(got), w.searched, w.unreadable, len(want), files)
	}
}
