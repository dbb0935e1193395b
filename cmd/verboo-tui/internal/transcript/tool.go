package transcript

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/cmd/internal/toolinput"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
)

// How much of a call a compact transcript shows.
const (
	compactOutput = 4
	compactDiff   = 24
)

// Subject says in one line what a call is about.
func Subject(cwd string, input json.RawMessage) string {
	return look.OneLine(toolinput.Subject(cwd, input))
}

// CallRow is a call's one line.
func CallRow(l *look.Look, mark string, e *events.Event, remark string) string {
	return titledRow(l, mark, look.OneLine(e.ToolName), Subject(e.Cwd, e.ToolInput), remark)
}

// titledRow fits one row, in which the subject gives way to the remark.
func titledRow(l *look.Look, mark, title, subject, remark string) string {
	row := mark + " " + l.Bold.Render(title)
	if remark != "" {
		remark = "  " + remark
	}
	if subject != "" {
		row += " " + l.Clip(subject, max(12, l.Width-l.Cells(row+remark)-1))
	}
	return l.Fit(row + remark)
}

// ArgumentRows draws arguments in full.
func ArgumentRows(l *look.Look, arguments []toolinput.Argument) []string {
	var rows []string
	for _, a := range arguments {
		for line := range strings.SplitSeq(l.Muted.Render(look.OneLine(a.Name)+":")+" "+look.Clean(a.Value), "\n") {
			rows = append(rows, l.Break("", "", line)...)
		}
	}
	return rows
}

// call draws a call that has ended.
func (t *Transcript) call(e *events.Event) []string {
	if len(e.Delivers) > 0 && !t.Expanded { // it waited for a worker, whose end has been drawn
		return nil
	}
	l := t.look
	mark, output := l.Good.Render("✓"), look.Lines(cmp.Or(e.ToolResponse, e.Error))
	var remarks []string
	switch {
	case e.Name == events.ToolRefused:
		mark, output = l.Warn.Render("⊘"), look.Lines(cmp.Or(e.Error, e.ToolResponse))
	case e.IsInterrupt || e.Outcome == events.Cancelled:
		mark = l.Muted.Render("■")
	case e.Name == events.PostToolUseFailure:
		mark = l.Bad.Render("✗")
	}
	arguments, telling := toolinput.Arguments(e.ToolInput)
	ran := telling && arguments[0].Name == "command"
	diff := ParseDiff(e.Diff)
	showOutput := e.Diff == "" && (t.Expanded || ran || e.Name != events.PostToolUse)
	switch {
	case e.Diff != "":
		remarks = append(remarks, diff.Summary(l))
	case showOutput || len(output) == 0:
	case !telling: // the result's start has to say what the call was about
		remarks = append(remarks, l.Muted.Render(l.Clip(output[0], l.Width*2/3)))
	case len(output) > 1:
		remarks = append(remarks, l.Muted.Render(prose.Count(len(output), "line")))
	}
	if took := time.Duration(e.DurationMs) * time.Millisecond; took >= time.Second {
		remarks = append(remarks, l.Muted.Render(look.Elapsed(took)))
	}
	rows := []string{CallRow(l, mark, e, strings.Join(remarks, "  "))}

	inner := l.Inset(len(look.Margin))
	var body []string
	if t.Expanded && e.Diff == "" && (len(arguments) != 1 || !strings.Contains(rows[0], arguments[0].Value)) {
		body = ArgumentRows(inner, arguments)
	}
	if showOutput {
		body = append(body, t.output(inner, output)...)
	}
	limit := compactDiff
	if t.Expanded {
		limit = math.MaxInt
	}
	changes, left := diff.Rows(inner, limit)
	body = append(body, changes...)
	if left > 0 {
		body = append(body, inner.Fit(more(l, left, "more line")))
	}
	return append(rows, look.Prefix(look.Margin, body)...)
}

// SetProgress keeps what one of Calls has last said of itself.
func (t *Transcript) SetProgress(id, text string) {
	if slices.ContainsFunc(t.Calls, func(c *events.Event) bool { return c.ToolUseID == id }) {
		t.progress[id] = text
	}
}

// Progress draws the end of that, in at most height rows.
func (t *Transcript) Progress(call *events.Event, height int) []string {
	l := t.look
	lines := slices.DeleteFunc(look.Lines(t.progress[call.ToolUseID]), look.Blank)
	var rows []string
	for _, line := range lines[len(lines)-max(0, min(len(lines), height, compactOutput)):] {
		rows = append(rows, l.Fit(look.Margin+l.Faint.Render("│")+" "+l.Muted.Render(line)))
	}
	return rows
}

// output draws what a tool printed: when compact, its end, which has the verdict.
func (t *Transcript) output(l *look.Look, lines []string) []string {
	var rows []string
	bar := l.Faint.Render("│") + " "
	if !t.Expanded {
		lines = slices.DeleteFunc(lines, look.Blank)
	}
	if skipped := len(lines) - compactOutput; !t.Expanded && skipped > 1 {
		rows, lines = append(rows, l.Fit(bar+more(l, skipped, "earlier line"))), lines[skipped:]
	}
	for _, line := range lines {
		if !t.Expanded {
			line = l.Clip(line, max(1, l.Width*3/len(lines)-8, l.Width-2))
		}
		rows = append(rows, l.Wrap(bar, bar, l.Muted.Render(line))...)
	}
	return rows
}

func more(l *look.Look, n int, noun string) string {
	return l.Muted.Render("… " + prose.Count(n, noun) + " (ctrl+o)")
}
