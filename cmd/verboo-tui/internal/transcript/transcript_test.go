package transcript

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
	"github.com/verboo-kernel/verboo/events"
)

func plain(rows []string) string { return strings.Trim(ansi.Strip(strings.Join(rows, "\n")), "\n") }

func TestTheWholeReplyIsTheTruth(t *testing.T) {
	for name, c := range map[string]struct {
		deltas, blocks []string
		want           string
	}{
		"no delta":          {nil, []string{"a\nb"}, "  a\n  b"},
		"all of them":       {[]string{"a\n", "b"}, []string{"a\nb"}, "  a\n  b"},
		"the last is lost":  {[]string{"a\nb"}, []string{"a\nbc\nd"}, "  a\n  bc\n  d"},
		"lost, not printed": {[]string{"a\nb", "d"}, []string{"a\nbcd"}, "  a\n  bcd"},
		"two blocks":        {[]string{"a\n", "b\n"}, []string{"a\n", "b\n"}, "  a\n  b"},
		"lost and printed":  {[]string{"a\n", "c\n"}, []string{"a\nb\nc"}, "  a\n  c\n\n◆ Part of that reply was lost on the way here. In full:\n\n  a\n  b\n  c"},
	} {
		tr := New(look.New())
		var rows []string
		for _, delta := range c.deltas {
			rows = append(rows, tr.Stream(delta)...)
		}
		reply := &events.Message{Role: events.Assistant}
		for _, text := range c.blocks {
			reply.Blocks = append(reply.Blocks, events.Block{Type: events.TextBlock, Text: text})
		}
		rows = append(rows, tr.Apply(&events.Event{Name: events.ModelReplied, Message: reply})...)
		if got := plain(rows); got != c.want || len(tr.Preview()) > 0 {
			t.Errorf("%s:\n%s\nwant:\n%s", name, got, c.want)
		}
	}
}

func TestDiffNumbersItsLines(t *testing.T) {
	d := ParseDiff("--- a/q.sql\n+++ b/q.sql\n@@ -9,2 +9,2 @@\n keep\n--- a comment\n+++ i\n@@ -40 +41 @@\n-x\n\\ No newline at end of file\n+y\n")
	rows, left := d.Rows(look.New(), 6)
	const want = " 9   keep\n10 - -- a comment\n10 + ++ i\n   ⋮\n40 - x\n   No newline at end of file"
	if got := plain(rows); got != want || left != 1 || ansi.Strip(d.Summary(look.New())) != "+2 -2" {
		t.Errorf("%s\n%d left", got, left)
	}
}

func TestChangedWordsAreWhole(t *testing.T) {
	for _, c := range [][4]string{
		{"return total - discount, 2", "return total - discounted, 2", "discount", "discounted"},
		{"call(first, second)", "call(first, extra, second)", "second", "extra, second"},
		{"name = 'café' # 漢字", "name = 'cafè' # 漢字", "café", "cafè"},
		{"    one thing", "    quite another", "", ""},
	} {
		before, after := differing(c[0], c[1])
		if got := [4]string{c[0], c[1], c[0][before.from:before.to], c[1][after.from:after.to]}; got != c {
			t.Errorf("got %q, want %q", got, c)
		}
		rows, _ := ParseDiff("@@ -1 +1 @@\n-"+c[0]+"\n+"+c[1]).Rows(look.New(), 2)
		if got := plain(rows); got != "1 - "+c[0]+"\n1 + "+c[1] {
			t.Errorf("drawn as %q", got)
		}
	}
}
