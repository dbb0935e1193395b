package search_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func TestSearchesShowWhatReadWould(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	for name, content := range map[string]string{
		".gitignore": "build/\r\n", "build/out.go": "needle", "a.go": "one\nneedle\nthree\n", "sub dir/b.go": "\uFEFFNeedle\r\n",
		"wide.txt": "\xff\xfen\x00e\x00e\x00d\x00l\x00e\x00", "data.bin": "needle\x00", "many.txt": strings.Repeat("hay\n", 300),
		"guarded/.env": "TOKEN=1", "guarded/tls.key": "TOKEN=5", "guarded/denied.txt": "TOKEN=2", "guarded/open.txt": "TOKEN=3", "../outside": "TOKEN=4",
	} {
		w.Write(name, content)
	}
	if syscall.Mkfifo(w.Path("fifo"), 0o600) != nil || os.Symlink("../../outside", w.Path("guarded/link")) != nil {
		t.Fatal("cannot make the special files")
	}
	type args = scripted.Args
	cases := []struct {
		tool string
		args args
		want string // how the result starts
	}{
		{"Glob", args{"pattern": "**/*.go"}, "a.go\nsub dir/b.go\n["},
		{"Glob", args{"pattern": "*.go", "path": "build"}, "build/out.go\n["},
		{"Glob", args{"pattern": "*.rs"}, "[No files found."},
		{"Grep", args{"pattern": "needle"}, "a.go\nwide.txt\n["},
		{"Grep", args{"pattern": "^needle$", "-i": true, "type": "go", "output_mode": "content"}, "a.go:2:needle\nsub dir/b.go:1:Needle\n["},
		{"Grep", args{"pattern": "needle", "path": "a.go", "-C": 1}, "a.go-1-one\na.go:2:needle\na.go-3-three"},
		{"Grep", args{"pattern": `one\s+needle`, "multiline": true}, "a.go\n["},
		{"Grep", args{"pattern": "hay", "output_mode": "count"}, "many.txt:300\n["},
		{"Grep", args{"pattern": "hay", "output_mode": "content", "offset": 9, "head_limit": 1}, "many.txt:10:hay\n[More results follow. Narrow the search, or continue with offset=10.]"},
		{"Grep", args{"pattern": "TOKEN", "output_mode": "content"}, "guarded/open.txt:1:TOKEN=3\n[Passed over 3 files"},
	}
	var calls []scripted.Reply
	for _, c := range cases {
		calls = append(calls, scripted.Call(c.tool, c.args))
	}
	results := w.Tools(append(calls, scripted.Call("Grep", args{"pattern": "x", "path": "fifo"})), "--disallowedTools", "Read(guarded/denied.txt)")
	for i, c := range cases {
		if !strings.HasPrefix(results[i].Text, c.want) {
			t.Errorf("%s %v: got %q, want %q", c.tool, c.args, results[i].Text, c.want)
		}
	}
	if last := results[len(cases)]; !last.IsError || !strings.Contains(last.Text, "not a regular file") {
		t.Errorf("a FIFO gave %+v", last)
	}
}
