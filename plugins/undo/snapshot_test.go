package undo

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/verboo-kernel/verboo/events"
)

type tree struct {
	testing.TB
	snapshotter
	root string
}

func newTree(t testing.TB, script string) tree {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	w := tree{t, newSnapshotter(events.Project{StateDir: t.TempDir(), Home: "/nowhere"}), root}
	w.sh(script)
	return w
}

func (w tree) sh(script string) {
	w.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = w.root, []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.com",
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		w.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (w tree) snapshot(previous *snapshot, closing bool) *snapshot {
	w.Helper()
	s, err := w.take(w.Context(), w.root, previous, closing)
	if err != nil {
		w.Fatal(err)
	}
	return s
}

func (w tree) turn(script string) (before *snapshot, forth, back []change) {
	w.Helper()
	before = w.snapshot(nil, false)
	w.sh(script)
	forth, err := w.changes(w.Context(), before, w.snapshot(before, true))
	if err != nil {
		w.Fatal(err)
	}
	for _, c := range forth {
		back = append(back, c.reversed())
	}
	return before, forth, back
}

// files maps each file outside .git to its mode and content.
func (w tree) files() map[string]string {
	files := map[string]string{}
	err := filepath.WalkDir(w.root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || entry.Name() == ".git" || strings.Contains(path, "/.git/") {
			return err
		}
		now, _ := stampOf(path)
		content, err := now.content(path)
		files[path[len(w.root)+1:]] = fmt.Sprint(now.Mode, " ", string(content))
		return err
	})
	if err != nil {
		w.Fatal(err)
	}
	return files
}

func (w tree) want(when string, want map[string]string) {
	w.Helper()
	got := w.files()
	for name := range maps.Keys(got) {
		want[name] += ""
	}
	for name := range want {
		if got[name] != want[name] {
			w.Errorf("%s, %q is %q, want %q", when, name, got[name], want[name])
		}
	}
}

// commitMany commits enough files for git's blobs to be borrowed. The index must be
// newer than they are, so its time is set ahead.
const commitMany = `; for i in $(seq 70); do echo $i > f$i; done; git init -q; git add -A; git commit -qm start; touch -t 209901010000 .git/index`

func TestUndoAndRedoAreExact(t *testing.T) {
	for name, c := range map[string]struct{ start, turn string }{
		"edit, add and remove": {"echo 1 > a; echo 2 > b" + commitMany, "echo 3 > a; rm b; mkdir -p 'x y/é'; echo > 'x y/é/c'"},
		"same size":            {"git init -q; echo 1 > a", "echo 2 > a"},
		"modes":                {"echo > key; chmod 600 key; echo > run" + commitMany, "rm key; chmod 755 run"},
		"links":                {"ln -s a l; mkdir d e; echo 1 > d/f; echo 2 > e/f" + commitMany, "rm l; echo > l; rm -r d; ln -s e d"},
		"file and folder":      {"echo > a; mkdir b; echo > b/c" + commitMany, "rm -r a b; mkdir a; echo > a/c; echo > b"},
		"line ends":            {`echo '* text=auto' > .gitattributes; printf 'a\r\nb\n' > a` + commitMany, "echo > a"},
		"odd names": {`echo > '-a
b'` + commitMany, `rm ./-*; echo > '"*'`},
		"commit":              {"echo 1 > a" + commitMany, "echo 22 > a; git commit -qam more"},
		"assume unchanged":    {"echo 1 > a" + commitMany + "; git update-index --assume-unchanged a; echo 22 > a", "echo 3 > a"},
		"nested repositories": {"true" + commitMany + "; git init -q empty; git init -q full; echo 1 > full/a", "echo 2 > full/a; echo > empty/b"},
		"no repository":       {"echo 1 > a", "echo 2 > a; echo > b"},
		"becomes ignored":     {"git init -q; echo 1 > a", "echo 2 > a; echo a > .gitignore"},
		"beside ignored":      {"git init -q; echo '*.log' > .gitignore; mkdir d; echo > d/x.log", "echo > d/new"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newTree(t, c.start)
			start := w.files()
			before, forth, back := w.turn(c.turn)
			end := w.files()
			if f := before.Files["f1"]; f != nil && f.Blob == "" && !strings.Contains(c.start, "update-index") {
				t.Error("a clean file was copied, not borrowed")
			}
			_, conflicts := w.store.apply(w.root, w.root, back)
			w.want("after undo", start)
			_, more := w.store.apply(w.root, w.root, forth)
			w.want("after redo", end)
			if len(conflicts)+len(more) > 0 {
				t.Errorf("conflicts: %v %v", conflicts, more)
			}
		})
	}
}

func TestIgnoredFilesStayEvenIfTheTurnStopsIgnoringThem(t *testing.T) {
	t.Parallel()
	w := newTree(t, `git init -q; printf '.env\nout/\n' > .gitignore; echo 1 > .env; mkdir out; echo 1 > out/a`)
	_, forth, _ := w.turn("echo > .gitignore; echo 2 > .env; echo 2 > out/a")
	if len(forth) != 1 || forth[0].Name != ".gitignore" {
		t.Errorf("changes: %v", forth)
	}
}

func TestWhatWasNotKeptIsLeftAndReported(t *testing.T) {
	t.Parallel()
	w := newTree(t, "echo 1 > a"+commitMany+"; dd if=/dev/null of=big bs=1 seek=40000000")
	_, _, back := w.turn("echo small > big; echo 2 > a; rm -rf .git")
	end := w.files()
	_, conflicts := w.store.apply(w.root, w.root, back)
	w.want("after undo", end)
	if fmt.Sprint(conflicts[0].name, conflicts[1].name) != "abig" {
		t.Errorf("conflicts: %v", conflicts)
	}
}

func TestTheRepositoryRunsNothing(t *testing.T) {
	t.Parallel()
	w := newTree(t, "echo '* filter=x' > .gitattributes"+commitMany+`
		git config core.fsmonitor 'touch ran'; git config filter.x.clean 'touch ran'; git config filter.x.smudge 'touch ran'`)
	if _, forth, _ := w.turn("echo > f1"); len(forth) != 1 || w.files()["ran"] != "" {
		t.Errorf("changes: %v", forth)
	}
}

func TestPruneDropsWhatWasNeededLongestAgo(t *testing.T) {
	s := &store{dir: t.TempDir()}
	var sums []string
	for i, content := range []string{"new", "old", "older"} {
		sum, err := s.put([]byte(content))
		if err != nil {
			t.Fatal(err)
		}
		_ = os.Chtimes(filepath.Join(s.dir, sum), time.Time{}, time.Now().Add(-time.Duration(i)*time.Hour))
		sums = append(sums, sum)
	}
	s.prune(7)
	if !s.touch(sums[0]) || !s.touch(sums[1]) || s.touch(sums[2]) {
		t.Error("want only the oldest gone")
	}
}

// BenchmarkSnapshot has 10,000 committed files of 4 KB in 500 folders, packed as
// in a clone. "first" is a session's first snapshot, and "later" any other.
func BenchmarkSnapshot(b *testing.B) {
	w := newTree(b, "git init -q")
	var stream strings.Builder
	stream.WriteString("commit refs/heads/bench\ncommitter test <test@example.com> 0 +0000\ndata 0\n")
	for i := range 10_000 {
		fmt.Fprintf(&stream, "M 644 inline p%d/q%d/f%d.go\ndata 4096\n%4096d\n", i%25, i%500, i, i)
	}
	if err := os.WriteFile(filepath.Join(w.root, ".git", "stream"), []byte(stream.String()), 0o600); err != nil {
		b.Fatal(err)
	}
	w.sh("git fast-import --quiet < .git/stream; git checkout -q bench")
	previous := w.snapshot(w.snapshot(nil, false), false)
	if len(previous.Files) != 10_000 {
		b.Fatalf("%d files", len(previous.Files))
	}
	for name, previous := range map[string]*snapshot{"first": nil, "later": previous} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := save(filepath.Join(w.store.dir, watchFile), &watch{Before: w.snapshot(previous, false)}, writeWhole); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
