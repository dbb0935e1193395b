package files_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func edit(path, from, to string) scripted.Reply {
	return scripted.Call("Edit", scripted.Args{"file_path": path, "old_string": from, "new_string": to})
}

func wantIn(t *testing.T, result scripted.Result, isError bool, part string) {
	t.Helper()
	if result.IsError != isError || !strings.Contains(result.Text, part) {
		t.Errorf("got %.500q (error: %t), want %q (error: %t)", result.Text, result.IsError, part, isError)
	}
}

var acceptEdits = []string{"--permission-mode", "acceptEdits"}

func TestOtherBytesStay(t *testing.T) {
	t.Parallel()
	const bom = "\uFEFF"
	cases := []struct{ name, before, from, to, after string }{
		{"crlf", "a\r\nb\r\nc\r\n", "a\nb", "a\nnew\nb", "a\r\nnew\r\nb\r\nc\r\n"},
		{"mixed ends", "a\r\nb\nc", "c", "d", "a\r\nb\nd"},
		{"bom, first", bom + "a\nb\n", "a", "x", bom + "x\nb\n"},
		{"bom, last", bom + "a\nb\n", "b", "x", bom + "a\nx\n"},
		{"no bom", "a\nb\n", "a\nb", "x\ny", "x\ny\n"},
		{"latin-1", "# fa\xe7ade\na\n", "\na", "\nb", "# fa\xe7ade\nb\n"},
		{"latin-1, that line", "# fa\xe7ade\n", "fa‹E7›ade", "‹E7›a", "# \xe7a\n"},
		{"utf-16", "\xff\xfea\x00\r\x00\n\x00", "a", "é\nb", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00\r\x00\n\x00"},
	}
	w := e2e.New(t)
	var calls []scripted.Reply
	for _, c := range cases {
		w.Write(c.name, c.before)
		calls = append(calls, edit(c.name, c.from, c.to))
	}
	w.Write("rewritten", bom+"\xe7\r\nb\r\n")
	results := w.Tools(append(calls, scripted.Read("rewritten"), scripted.Write("rewritten", "‹E7›\nc\n")), acceptEdits...)
	for i, c := range cases {
		if got := w.Read(c.name); got != c.after {
			t.Errorf("%s: got %q, want %q (%s)", c.name, got, c.after, results[i].Text)
		}
	}
	wantIn(t, results[len(cases)], false, "1\t‹E7›\n2\tb\n")
	if got := w.Read("rewritten"); got != bom+"\xe7\r\nc\r\n" {
		t.Errorf("Write left %q", got)
	}
}

func TestWhitespaceIsNeverGuessed(t *testing.T) {
	t.Parallel()
	const makefile = "all:\n\tcc main.c\n\techo ok\ntest:\n\techo ok\n"
	w := e2e.New(t)
	w.Write("Makefile", makefile)
	results := w.Tools([]scripted.Reply{
		scripted.Read("Makefile"), edit("Makefile", "    cc main.c", "x"), edit("Makefile", "    echo ok", "x"), edit("Makefile", "\techo ok", "x"),
	}, acceptEdits...)
	wantIn(t, results[0], false, "2\t\tcc main.c")
	wantIn(t, results[1], true, "exactly:\n\tcc main.c")
	wantIn(t, results[2], true, "whitespace (lines 3, 5)")
	wantIn(t, results[3], true, "more than one place (lines 3, 5)")
	if got := w.Read("Makefile"); got != makefile {
		t.Errorf("the file became %q", got)
	}
}

func TestModesAndLinksStay(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	modes := map[string]os.FileMode{"script": 0o755, "private": 0o600, "target": 0o640, "twin": 0o644}
	for name, mode := range modes {
		w.Write(name, "old")
		e2e.NoError(t, os.Chmod(w.Path(name), mode))
	}
	w.Write("denied/file", "old")
	e2e.NoError(t, os.Symlink("target", w.Path("link")))
	e2e.NoError(t, os.Symlink("denied/file", w.Path("detour")))
	e2e.NoError(t, os.Link(w.Path("twin"), w.Path("hard")))
	var calls []scripted.Reply
	for name := range strings.FieldsSeq("detour script private link hard") {
		calls = append(calls, edit(name, "old", "new"))
	}
	results := w.Tools(calls, append(acceptEdits, "--disallowedTools", "Edit(denied/**)")...)
	for name, mode := range modes {
		if info, _ := os.Stat(w.Path(name)); info.Mode() != mode || w.Read(name) != "new" {
			t.Errorf("%s has mode %v and holds %q", name, info.Mode(), w.Read(name))
		}
	}
	if target, _ := os.Readlink(w.Path("link")); target != "target" {
		t.Error("the link was replaced")
	}
	wantIn(t, results[0], true, "Edit(denied/**)")
	if w.Read("denied/file") != "old" {
		t.Error("a link led past a deny rule")
	}
}

// twentyEdits makes a file, and returns an edit for each line and their outcome.
func twentyEdits(w *e2e.World) (edits []scripted.Reply, after string) {
	var before string
	for i := range 20 {
		from, to := fmt.Sprintf("<old %d>\n", i), fmt.Sprintf("<new %d>\n", i)
		before, after, edits = before+from, after+to, append(edits, edit("f", from, to))
	}
	w.Write("f", before)
	return edits, after
}

func TestEditsInOneReplyAllLand(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	edits, want := twentyEdits(w)
	w.Tools(append([]scripted.Reply{scripted.Read("f")}, edits...), acceptEdits...)
	if w.Read("f") != want {
		t.Errorf("got %q", w.Read("f"))
	}
}

func TestEditsOfTwoWorkersAllLand(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	edits, want := twentyEdits(w)
	together := make(chan struct{})
	var spawns []scripted.Reply
	for i, name := range []string{"first half", "second half"} {
		half := scripted.Calls(edits[10*i : 10*i+10]...)
		half.Hold = together
		w.Model.Thread(name, half, scripted.Say("done"))
		spawns = append(spawns, scripted.Call("Agent", scripted.Args{"description": "edit", "prompt": name}))
	}
	w.Model.Add(scripted.Calls(spawns...), scripted.Say("done"))
	p := w.Start(append([]string{"run", "-p", "go"}, acceptEdits...)...)
	w.Model.WaitRequests(3)
	close(together)
	if r := p.Wait(); r.Code != 0 || w.Read("f") != want {
		t.Errorf("got %q after %+v", w.Read("f"), r)
	}
}

// swap changes a file's content, but not its size or time.
func swap(t *testing.T, w *e2e.World, name, content string) {
	path := w.Path(name)
	info, err := os.Stat(path)
	e2e.NoError(t, err)
	w.Write(name, content)
	e2e.NoError(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
}

func TestOnlyWhatWasReadIsReplaced(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	for name := range strings.FieldsSeq("changed same unread") {
		w.Write(name, "mine 1")
	}
	w.Tools([]scripted.Reply{scripted.Read("changed"), scripted.Read("same")})
	swap(t, w, "changed", "mine 2")
	results := w.Tools([]scripted.Reply{scripted.Write("changed", "x"), edit("changed", "mine", "x"), scripted.Write("unread", "x"), scripted.Write("same", "x")},
		append(acceptEdits, "--continue")...)
	wantIn(t, results[0], true, "changed since you read it")
	wantIn(t, results[1], true, "changed since you read it")
	wantIn(t, results[2], true, "you have not read it")
	if got := w.Read("changed") + w.Read("unread") + w.Read("same"); got != "mine 2mine 1x" {
		t.Errorf("the files hold %q", got)
	}
}

func TestOutputIsBounded(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	var picture bytes.Buffer
	e2e.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2100, 21))))
	w.Write("picture", picture.String())
	w.Write("long", strings.Repeat("x\n", 2500))
	w.Write("wide", strings.Repeat("é", 1<<19))
	w.Write("binary", "\x00\x01")
	e2e.NoError(t, syscall.Mkfifo(w.Path("fifo"), 0o600))
	large := strings.Repeat("a line of a large file\n", 100_000)
	results := w.Tools([]scripted.Reply{
		scripted.Read("long"), scripted.Read("wide"), scripted.Read("picture"), scripted.Read("binary"), scripted.Read("fifo"), scripted.Write("fifo", "x"), scripted.Read("long.txt"), scripted.Write("new/folder/file", large),
	}, append(acceptEdits, "--model", "sonnet")...)
	wantIn(t, results[0], false, "2000\tx\n[More lines follow. Continue with offset=2001.]")
	wantIn(t, results[1], false, "é… [cut: the line has 1048576 bytes]")
	wantIn(t, results[2], false, "shown at 2000x20")
	if results[2].Images != 1 {
		t.Error("the picture did not reach the model")
	}
	wantIn(t, results[3], true, "binary file")
	wantIn(t, results[4], true, "not a regular file")
	wantIn(t, results[5], true, "not a regular file")
	wantIn(t, results[6], true, "did you mean long?")
	if w.Read("new/folder/file") != large {
		t.Errorf("the large file was not written: %s", results[7].Text)
	}
}

func TestAChangeDuringTheQuestionIsKept(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Read("f"), scripted.Write("f", "theirs"), scripted.Write("new", "theirs"), scripted.Say("done"))
	w.Write("f", "mine 1")
	s := w.Open()
	s.Submit("go")
	q := s.Question()
	e2e.Contains(t, q.Diff, "-mine 1", "+theirs")
	swap(t, w, "f", "mine 2")
	q.Answer(events.Answer{Yes: true})
	q = s.Question()
	w.Write("new", "mine 3")
	q.Answer(events.Answer{Yes: true})
	s.Settled()
	wantIn(t, w.Model.Requests()[2].LastResult(), true, "changed since you read it")
	wantIn(t, w.Model.Requests()[3].LastResult(), true, "the file exists")
	if got := w.Read("f") + w.Read("new"); got != "mine 2mine 3" {
		t.Errorf("the files hold %q", got)
	}
}

func TestARewritePutsRecentFilesBackAsTheyAreNow(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Calls(scripted.Read("sub/kept"), scripted.Read("gone")), scripted.Say("done"), scripted.Read("sub/kept"), scripted.Say("done"))
	for name, content := range map[string]string{"sub/kept": "before", "gone": "x", "sub/AGENTS.md": "nested rules"} {
		w.Write(name, content)
	}
	s := w.Open()
	s.Turn("go")
	w.Write("sub/kept", "afterwards")
	e2e.NoError(t, os.Remove(w.Path("gone")))
	view := e2e.Must(s, events.GetHistory, events.HistoryRequest{Ref: s.Ref})
	summary := events.Rewrite{To: view.Total, With: []*events.Message{events.UserText("a summary")}}
	e2e.Must(s, events.RewriteHistory, events.RewriteRequest{Ref: s.Ref, Version: view.Version, Rewrite: summary, Refresh: true})
	s.Turn("go on")
	requests := w.Model.Requests()
	if r := requests[2]; r.Count("1\tafterwards") != 1 || r.Count("1\tbefore")+r.Count("/gone") > 0 {
		t.Errorf("the recap is %q", r.LastUser())
	}
	if count := requests[3].Count("nested rules"); count != 1 {
		t.Errorf("the folder's instructions are there %d times", count)
	}
}
