package editor

import (
	"sort"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
)

// A View is the part of the text that is on screen.
type View struct {
	Rows []string
	X, Y int // the caret's cell
	// Hidden counts the rows above and below.
	Hidden int
}

// A span is the text of one row.
type span struct{ from, to int }

// cells is the width of the text between two offsets, as it is drawn.
func (e *Editor) cells(l *look.Look, from, to int) int {
	if to == from+1 && e.text[from] >= ' ' && e.text[from] < 0x7f {
		return 1
	}
	return l.Cells(look.Clean(e.text[from:to]))
}

// layout wraps between words, and keeps the last cell of a row for the caret.
// It returns the rows and the one that has the caret.
func (e *Editor) layout(l *look.Look) (rows []span, current int) {
	start, used, word := 0, 0, 0
	for at := 0; at < len(e.text); {
		next := e.next(at)
		if e.text[at] == '\n' {
			rows = append(rows, span{start, at})
			start, used, at = next, 0, next
			continue
		}
		width := e.cells(l, at, next)
		if used+width >= l.Width && at > start {
			if word > start {
				at = word
			}
			rows = append(rows, span{start, at})
			start, used = at, 0
			continue
		}
		if e.text[at] == ' ' {
			word = next
		}
		used, at = used+width, next
	}
	rows = append(rows, span{start, len(e.text)})
	return rows, sort.Search(len(rows), func(i int) bool { return rows[i].from > e.caret }) - 1
}

// View lays the text out in the look's width, and scrolls to the caret.
func (e *Editor) View(l *look.Look, height int) View {
	rows, current := e.layout(l)
	height = max(1, min(height, len(rows)))
	e.top = min(max(e.top, current-height+1), current, len(rows)-height)
	v := View{X: e.cells(l, rows[current].from, e.caret), Y: current - e.top, Hidden: len(rows) - height}
	for _, row := range rows[e.top : e.top+height] {
		v.Rows = append(v.Rows, look.Clean(e.text[row.from:row.to]))
	}
	return v
}

// Move takes the caret up or down by rows, and reports whether there was such a row.
func (e *Editor) Move(l *look.Look, by int) bool {
	rows, current := e.layout(l)
	target := current + by
	if target < 0 || target >= len(rows) {
		return false
	}
	column, row := e.cells(l, rows[current].from, e.caret), rows[target]
	wraps := target+1 < len(rows) && rows[target+1].from == row.to // so its end is the next row's start
	for e.caret = row.from; e.caret < row.to; {
		next := e.next(e.caret)
		if e.cells(l, row.from, next) > column || wraps && next == row.to {
			break
		}
		e.caret = next
	}
	return true
}
