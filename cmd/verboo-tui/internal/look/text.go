package look

import (
	"regexp"
	"strings"
	"sync"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/verboo-kernel/verboo/internal/prose"
)

// Clean is [prose.Printable] with spaces for tabs, so that its width can be measured.
func Clean(text string) string { return strings.ReplaceAll(prose.Printable(text), "\t", "    ") }

// OneLine is Clean with all white space reduced to single spaces.
func OneLine(text string) string { return Clean(prose.OneLine(text)) }

// Lines is Clean, split into lines, without the empty ones at the end.
func Lines(text string) []string {
	text = strings.TrimRight(Clean(text), " \n")
	if text == "" {
		return nil
	}
	return strings.Split(text, "\n")
}

// Cells is the width of a styled row.
func (l *Look) Cells(row string) int { return l.Method.StringWidth(row) }

// Clip cuts a styled row to a width.
func (l *Look) Clip(row string, width int) string {
	if width = max(0, width); l.Cells(row) <= width {
		return row
	}
	// Truncate lets a row through that is short by the other method. None is, padded.
	return l.Method.Truncate(row+strings.Repeat(" ", width+1), width, "…")
}

// Fit cuts a styled row to the terminal's width.
func (l *Look) Fit(row string) string { return l.Clip(row, l.Width) }

// Pad fills a styled row with spaces up to a width.
func (l *Look) Pad(row string, width int) string {
	return row + strings.Repeat(" ", max(0, width-l.Cells(row)))
}

// Wrap breaks one styled line between words. The first row starts with first,
// and the others with rest, which is as wide.
func (l *Look) Wrap(first, rest, line string) []string {
	return l.fold(first, rest, line, func(width int) string { return l.Method.Wrap(line, width, "") })
}

// Break is Wrap for code: it breaks anywhere, and keeps every space.
func (l *Look) Break(first, rest, line string) []string {
	return l.fold(first, rest, line, func(width int) string { return l.Method.Hardwrap(line, width, true) })
}

// strandedMarks matches accents that wrapping has parted from their ASCII letter.
var strandedMarks = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\n(\p{M}+)`) })

func (l *Look) fold(first, rest, line string, wrap func(width int) string) []string {
	width := l.Width - l.Cells(first)
	if l.Cells(line) <= width {
		return []string{first + line}
	}
	if width < 2 && first != "" { // no room for a wide character: the margin gives way
		return l.Break("", "", line)
	}
	var b strings.Builder
	styled := lipgloss.NewWrapWriter(&b) // ends and resumes styles at each break
	_, _ = styled.Write([]byte(strings.TrimSuffix(strandedMarks().ReplaceAllString(wrap(width), "$1\n"), "\n")))
	_ = styled.Close()
	rows := strings.Split(b.String(), "\n")
	for i, row := range rows {
		rows[i] = l.Fit(first + row)
		first = rest
	}
	return rows
}

// Note wraps plain text in one style, with a mark before its first row.
func (l *Look) Note(mark string, style lipgloss.Style, text string) []string {
	var rows []string
	rest := strings.Repeat(" ", l.Cells(mark))
	for _, line := range Lines(text) {
		rows = append(rows, l.Wrap(mark, rest, style.Render(line))...)
		mark = rest
	}
	return rows
}

// Prefix puts a prefix before each row, in place.
func Prefix(prefix string, rows []string) []string {
	for i := range rows {
		rows[i] = prefix + rows[i]
	}
	return rows
}

// Blank reports whether a styled row shows nothing.
func Blank(row string) bool { return strings.TrimSpace(ansi.Strip(row)) == "" }
