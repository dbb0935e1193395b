package transcript

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/markdown"
)

// maxColoured is how many lines of a diff get syntax colours, which cost time.
const maxColoured = 300

// A diffLine has the sign '+', '-' or ' ', or 0 if it is a remark.
type diffLine struct {
	sign    byte
	number  int
	text    string
	changed span
}

// A Diff is a change, ready to draw.
type Diff struct {
	file           string
	lines          []diffLine
	added, removed int
}

// ParseDiff reads a unified diff. What it does not understand is kept as a remark.
func ParseDiff(unified string) Diff {
	var d Diff
	var before, after int
	inHunk := false
	for _, line := range look.Lines(unified) {
		switch {
		case strings.HasPrefix(line, "@@ "):
			if inHunk {
				d.lines = append(d.lines, diffLine{text: "⋮"})
			}
			if ranges := strings.Fields(line); len(ranges) > 2 {
				before, after, inHunk = rangeStart(ranges[1]), rangeStart(ranges[2]), true
			}
		case !inHunk && (strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ")):
			d.file = path.Base(line[4:])
		case inHunk && strings.HasPrefix(line, "+"):
			d.lines = append(d.lines, diffLine{sign: '+', number: after, text: line[1:]})
			after, d.added = after+1, d.added+1
		case inHunk && strings.HasPrefix(line, "-"):
			d.lines = append(d.lines, diffLine{sign: '-', number: before, text: line[1:]})
			before, d.removed = before+1, d.removed+1
		case inHunk && strings.HasPrefix(line, " "):
			d.lines = append(d.lines, diffLine{sign: ' ', number: after, text: line[1:]})
			before, after = before+1, after+1
		default:
			d.lines = append(d.lines, diffLine{text: strings.TrimPrefix(line, `\ `)})
		}
	}
	markWords(d.lines)
	return d
}

// rangeStart reads the 12 of "-12,3".
func rangeStart(span string) int {
	start, _, _ := strings.Cut(span[1:], ",")
	n, _ := strconv.Atoi(start)
	return n
}

// Summary counts the lines added and removed.
func (d Diff) Summary(l *look.Look) string {
	return l.Good.Render(fmt.Sprintf("+%d", d.added)) + " " + l.Bad.Render(fmt.Sprintf("-%d", d.removed))
}

// Rows draws at most limit lines, and says how many are left.
func (d Diff) Rows(l *look.Look, limit int) (rows []string, left int) {
	shown := d.lines[:min(limit, len(d.lines))]
	digits, widest := 1, 0
	for _, line := range shown {
		digits, widest = max(digits, len(strconv.Itoa(line.number))), max(widest, l.Cells(line.text))
	}
	code := markdown.NewCode(d.file)
	gutter := strings.Repeat(" ", digits+1)
	body := l.Inset(len(gutter) + 2)
	for i, line := range shown {
		if line.sign == 0 {
			rows = append(rows, l.Wrap(gutter, gutter, l.Muted.Render(line.text))...)
			continue
		}
		if i >= maxColoured || !l.Tints {
			code = markdown.Code{}
		}
		base, ink, strong := diffStyles(l, line.sign)
		text := code.Line(l, base, line.text)
		if at := line.changed; at.from < at.to {
			from, to := l.Cells(line.text[:at.from]), l.Cells(line.text[:at.to])
			text = l.Method.Cut(text, 0, from) + strong.Render(line.text[at.from:at.to]) + l.Method.TruncateLeft(text, to, "")
		}
		number, sign := l.Muted.Render(fmt.Sprintf("%*d ", digits, line.number)), string(line.sign)+" "
		for _, row := range body.Break("", "", text) {
			if l.Tints && line.sign != ' ' {
				row += base.Render(strings.Repeat(" ", max(0, min(widest+1, body.Width)-l.Cells(row))))
			}
			rows = append(rows, l.Fit(number+ink.Render(sign)+row))
			number, sign = gutter, "  "
		}
	}
	return rows, len(d.lines) - len(shown)
}

// diffStyles returns the styles of a line's text, of its sign, and of its changed words.
func diffStyles(l *look.Look, sign byte) (base, ink, strong lipgloss.Style) {
	tint, deep := l.Palette.Added, l.Palette.AddedWords
	switch sign {
	case '+':
		ink = l.Good
	case '-':
		ink, tint, deep = l.Bad, l.Palette.Removed, l.Palette.RemovedWords
	default:
		return base, ink, strong
	}
	if !l.Tints {
		return ink, ink, ink.Bold(true)
	}
	base = base.Background(lipgloss.Color(tint))
	return base, ink.Inherit(base), strong.Background(lipgloss.Color(deep))
}
