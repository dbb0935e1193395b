package markdown

import (
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
)

func plain(rows []string) string {
	var b strings.Builder
	for _, row := range rows {
		b.WriteString(strings.TrimRight(strings.TrimPrefix(ansi.Strip(row), look.Margin), " ") + "\n")
	}
	return strings.TrimSuffix(b.String(), "\n")
}

func TestRender(t *testing.T) {
	for name, c := range map[string]struct{ source, want string }{
		"marks":             {"# Title\n\n\nSome **bold** and `code`.", "Title\n\nSome bold and code."},
		"hanging item":      {"12. one two three four five six seven eight", "12. one two three four five\n    six seven eight"},
		"nested list":       {"- a\n    - *b*\n- [x] c", "• a\n    • b\n✓ c"},
		"code keeps all":    {"a\n```go\n\tx := *p // **\n\n```\nb", "a\n\n      x := *p // **\n\n\nb"},
		"inner fence":       {"````\n```\n````\n*b*", "  ```\n\nb"},
		"angle brackets":    {"*a* Vec<String> & <b>", "a Vec<String> & <b>"},
		"backslashes":       {"`a\\.b\\\\` c\\*", "a\\.b\\\\ c*"},
		"snake case":        {"snake_case_name, 2 * 3 * 4", "snake_case_name, 2 * 3 * 4"},
		"escapes":           {"*a* \x1b[2J &#27;[2J \u009b", "a ␛[2J &#27;[2J <U+009B>"},
		"pipe in prose":     {"a | b\nc | d\ne", "a | b\nc | d\ne"},
		"link definition":   {"[1]: http://a.test", "[1]: http://a.test"},
		"link":              {"[doc](http://a.test/?a&b)", "doc http://a.test/?a&b"},
		"bold on two lines": {"a **b\nc** `d\ne` *f*", "a b\nc d\ne f"},
		"nested marks":      {"- **a *b\n  c\n  d* e**", "• a b\n  c\n  d e"},
		"quoted emphasis":   {"> _a\n> b_", "│ a\n│ b"},
		"never closed":      {"*p is\nnil\n\n*.go\n*.md\n- *a\n- b*", "*p is\nnil\n\n*.go\n*.md\n• *a\n• b*"},
		"dunder":            {"*a* __init__.py", "a __init__.py"},
		"fence in an item":  {"- ```sh\n  ls *a*\n  ```\n*b*", "•\n    ls *a*\n\nb"},
		"fence in a quote":  {"> ```\n> *a*\n> ```\n*b*", "  *a*\n\nb"},
		"bars in cells":     {"| a | b |\n|---|---|\n| `x|y` | z|w |", " a    │ b\n──────┼──────\n x|y  │ z|w"},
		"quote":             {"> a", "│ a"},
		"table":             {"| a | bcd |\n|---|---|\n| 1 | 2 |", " a │ bcd\n───┼─────\n 1 │ 2"},
	} {
		l := look.New()
		l.Width = 30
		rows := Render(l, c.source)
		if got := plain(rows); got != c.want {
			t.Errorf("%s:\n%s\nwant:\n%s", name, got, c.want)
		}
		if all := strings.Join(rows, ""); strings.Contains(all, "\uf8f0") {
			t.Errorf("%s: a stand-in was left in %q", name, all)
		}
	}
}

const sample = "## 計画\r\n\nText with **é** and 👩‍💻.\n- *one\n  more*\n\n| a | b |\n|---|---|\n| 漢字 | 2 |\n\n```python\ns = '''x\nif y'''\n```\nEnd"

func TestPiecesAndPreviewsChangeNothing(t *testing.T) {
	l := look.New()
	s := NewStream(l)
	var rows []string
	for _, r := range sample {
		rows = append(rows, s.Write(string(r))...)
		s.Preview()
	}
	if got, want := append(rows, s.End()...), Render(l, sample); !slices.Equal(got, want) {
		t.Errorf("streamed:\n%q\nwhole:\n%q", got, want)
	}
}

func TestRowsFitEveryWidth(t *testing.T) {
	l := look.New()
	for l.Width = 1; l.Width <= 120; l.Width++ {
		for _, row := range Render(l, sample) {
			if l.Cells(row) > l.Width && !look.Blank(row) {
				t.Fatalf("width %d: %q", l.Width, row)
			}
		}
	}
}

func TestAStringKeepsItsColourAcrossLines(t *testing.T) {
	l := look.New()
	rows := Render(l, "```python\ns = '''x\nif y\n'''\nif y\n```")
	if !strings.Contains(rows[1], l.Good.Render("if y")) || !strings.Contains(rows[3], l.Accent.Render("if")) {
		t.Errorf("%q", rows)
	}
}
