package app

import (
	"fmt"
	"math"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/verboo-kernel/verboo/cmd/internal/toolinput"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/markdown"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/transcript"
	"github.com/verboo-kernel/verboo/events"
)

// maxReason bounds the rows of a reason, to leave room for what is approved.
const maxReason = 4

// A card draws a question. What does not fit scrolls.
type card struct {
	question events.Question
	text     string // shown as it is
	body     []string
	drawnAt  int // the width of body
	top      int
	page     int
}

func (c *card) scroll(key string) {
	c.top += map[string]int{"up": -1, "down": 1, "pgup": -c.page, "pgdown": c.page}[key]
}

// rows shows all that is being approved: the change, or else every argument.
func (c *card) rows(l *look.Look) []string {
	if c.drawnAt == l.Width {
		return c.body
	}
	q := c.question
	var rows []string
	arguments, telling := toolinput.Arguments(q.ToolInput)
	switch {
	case q.Diff != "":
		diff := transcript.ParseDiff(q.Diff)
		changes, _ := diff.Rows(l, math.MaxInt)
		rows = append(l.Break("", "", l.Bold.Render(transcript.Subject(q.Cwd, q.ToolInput))+"  "+diff.Summary(l)), changes...)
	case telling && arguments[0].Name == "command":
		code, mark := markdown.NewCode("bash"), l.Muted.Render("$ ")
		for _, line := range look.Lines(arguments[0].Value) {
			rows, mark = append(rows, l.Break(mark, look.Margin, code.Line(l, lipgloss.Style{}, line))...), look.Margin
		}
		rows = append(rows, transcript.ArgumentRows(l, arguments[1:])...)
	default:
		rows = transcript.ArgumentRows(l, arguments)
	}
	for _, line := range look.Lines(c.text) {
		text := strings.TrimLeft(line, " ")
		indent := line[:min(len(line)-len(text), l.Width/2)]
		rows = append(rows, l.Wrap(indent, indent, text)...)
	}
	if q.ToolName == "" {
		for _, row := range markdown.Render(l, q.Body) {
			rows = append(rows, strings.TrimPrefix(row, look.Margin))
		}
	}
	c.body, c.drawnAt = rows, l.Width
	return rows
}

func (c *card) heading(l *look.Look, waiting int) []string {
	q := c.question
	title := l.Warn.Bold(true).Render(look.OneLine(q.Title))
	if waiting > 1 {
		title += l.Muted.Render(fmt.Sprintf("  1 of %d", waiting))
	}
	rows := l.Wrap("", "", title)
	if !isMain(q.AgentID) {
		rows = append(rows, l.Muted.Render("Asked by ")+transcript.WorkerName(q.Scope)+l.Muted.Render(": "+look.OneLine(q.TaskSubject)))
	}
	if q.ToolName != "" { // the body is the gate's reason, which must not scroll away
		reason := l.Note("", l.Muted, q.Body)
		rows = append(rows, reason[:min(len(reason), maxReason)]...)
	}
	return rows
}

func (c *card) choices(l *look.Look, ready bool, no string) []string {
	if len(c.question.Rules) == 0 {
		return l.Wrap("", "", keyHints(l, ready, "y", "yes", "n", no))
	}
	rules := look.OneLine(strings.Join(c.question.Rules, ", "))
	if row := keyHints(l, ready, "y", "once", "a", "always: "+rules, "n", no); l.Cells(row) <= l.Width {
		return []string{row}
	}
	return append(l.Wrap("", "", keyHints(l, ready, "y", "once", "n", no)), l.Wrap("", "", keyHints(l, ready, "a", "always: "+rules))...)
}

func (c *card) frame(outer *look.Look, waiting int, foot frame, height int) frame {
	l := outer.Inset(2)
	f := frame{rows: c.heading(l, waiting)}
	if body := c.rows(l); len(body) > 0 {
		f.add("")
		room := max(2, height-len(f.rows)-len(foot.rows)-1)
		if len(body) <= room {
			f.add(body...)
		} else {
			c.page = room - 1
			c.top = max(0, min(c.top, len(body)-c.page))
			f.add(body[c.top : c.top+c.page]...)
			f.add(l.Warn.Render(fmt.Sprintf("↑↓ rows %d-%d of %d", c.top+1, c.top+c.page, len(body))))
		}
	}
	f.add("")
	f.join(foot)
	look.Prefix(l.Warn.Render("┃")+" ", f.rows)
	if f.caret != nil {
		f.caret.X += 2
	}
	return f
}

// record is the card as it stays in the scrollback.
func (c *card) record(outer *look.Look, yes bool) []string {
	l := outer.Inset(2)
	verdict := l.Bad.Render("no")
	if yes {
		verdict = l.Good.Render("yes")
	}
	rows := l.Wrap("", "", l.Bold.Render(look.OneLine(c.question.Title))+"  "+verdict)
	rows = append(rows, "")
	return look.Prefix(l.Faint.Render("┃")+" ", append(rows, c.rows(l)...))
}

// keyHints draws pairs of a key and its meaning. They are pale until ready.
func keyHints(l *look.Look, ready bool, pairs ...string) string {
	key, meaning := l.Accent.Bold(true), l.Muted
	if !ready {
		key, meaning = l.Faint, l.Faint
	}
	var hints []string
	for i := 0; i < len(pairs); i += 2 {
		hints = append(hints, key.Render(pairs[i])+" "+meaning.Render(pairs[i+1]))
	}
	return strings.Join(hints, "   ")
}
