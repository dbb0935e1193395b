package editor

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
)

func ctrl(r rune) tea.KeyPressMsg { return tea.KeyPressMsg{Code: r, Mod: tea.ModCtrl} }

func TestKeys(t *testing.T) {
	type keys = []tea.KeyPressMsg
	left, backspace, x := tea.KeyPressMsg{Code: tea.KeyLeft}, tea.KeyPressMsg{Code: tea.KeyBackspace}, tea.KeyPressMsg{Code: 'x', Text: "x"}
	for name, c := range map[string]struct {
		text string
		keys keys
		want string
	}{
		"a joined emoji goes whole":  {"a👩‍💻", keys{backspace}, "a"},
		"an accent stays on":         {"ae\u0301", keys{left, x}, "axe\u0301"},
		"lines join":                 {"a\n", keys{backspace, x}, "ax"},
		"nothing to delete":          {"", keys{backspace, left, ctrl('k'), ctrl('u'), ctrl('w')}, ""},
		"a word is cut and put back": {"um café", keys{ctrl('w'), ctrl('a'), ctrl('y')}, "caféum "},
		"only this line is cut":      {"a\nbc", keys{ctrl('u')}, "a\n"},
		"undo takes a word":          {"a ", keys{x, x, x, ctrl('_')}, "a "},
	} {
		var e Editor
		e.Set(c.text)
		for _, key := range c.keys {
			e.Press(key)
		}
		if e.Text() != c.want {
			t.Errorf("%s: %q, want %q", name, e.Text(), c.want)
		}
	}
}

func TestLayoutLosesNothingAndKeepsTheCaretInside(t *testing.T) {
	const text = "漢字 and e\u0301 👩‍💻 averyveryverylongword\n\nend"
	l := look.New()
	for l.Width = 3; l.Width <= 40; l.Width++ {
		var e Editor
		e.Set(text)
		v := e.View(l, 100)
		if got := strings.Join(v.Rows, ""); got != strings.ReplaceAll(text, "\n", "") || v.X >= l.Width || v.Y != len(v.Rows)-1 {
			t.Fatalf("width %d: %+v", l.Width, v)
		}
		for want := v.Y - 1; want >= 0; want-- {
			if !e.Move(l, -1) || e.View(l, 100).Y != want {
				t.Fatalf("width %d: up did not reach row %d", l.Width, want)
			}
		}
	}
}

func TestHistoryIsSharedAndKeepsTheDraft(t *testing.T) {
	path := filepath.Join(t.TempDir(), "prompts.json")
	for _, prompt := range []string{"one", "two", "one"} {
		if err := Keep(path, prompt); err != nil {
			t.Fatal(err)
		}
	}
	h := LoadHistory(path)
	var e Editor
	e.Set("draft")
	var seen []string
	for _, by := range []int{-1, -1, -1, 1, 1, 1} {
		h.Walk(&e, by)
		seen = append(seen, e.Text())
	}
	if want := []string{"one", "two", "two", "one", "draft", "draft"}; !slices.Equal(seen, want) {
		t.Errorf("%q, want %q", seen, want)
	}
}
