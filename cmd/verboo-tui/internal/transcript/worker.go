package transcript

import (
	"cmp"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/markdown"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
)

// WorkerName is a worker's id, or its type if the kernel made the id up.
func WorkerName(s events.Scope) string {
	if s.AgentType != "" && strings.HasPrefix(s.AgentID, "agent-") {
		return look.OneLine(s.AgentType)
	}
	return look.OneLine(s.AgentID)
}

// OutcomeMark tells how a task ended, in one cell.
func OutcomeMark(l *look.Look, outcome events.Outcome) string {
	switch outcome {
	case events.Success:
		return l.Good.Render("✓")
	case events.Failed, events.Timeout:
		return l.Bad.Render("✗")
	}
	return l.Muted.Render("■")
}

// Worker returns the rows that another agent's event adds to the main agent's
// transcript. A stand-in does the user's own task, so all its work is shown. Of
// any other worker there are only the files that it changes, notices, and its end.
func (t *Transcript) Worker(e *events.Event) []string {
	l, standsIn := t.look, e.Depth == 0
	switch e.Name {
	case events.TaskCompleted:
		return t.lines(t.workerEnd(e))
	case events.ModelReplied:
		if standsIn && e.Message != nil {
			return t.Block(markdown.Render(l, e.Message.Text()))
		}
	case events.PreToolUse, events.PostToolUse, events.PostToolUseFailure, events.ToolRefused:
		if standsIn {
			return t.Apply(e)
		}
		if e.Diff != "" {
			remark := ParseDiff(e.Diff).Summary(l) + l.Muted.Render("  by "+WorkerName(e.Scope))
			return t.lines([]string{CallRow(l, l.Good.Render("✓"), e, remark)})
		}
	default:
		if standsIn || e.Text == "" {
			return t.Notice(l.Muted, e.Text)
		}
		return t.Notice(l.Muted, WorkerName(e.Scope)+": "+e.Text)
	}
	return nil
}

func (t *Transcript) workerEnd(e *events.Event) []string {
	l := t.look
	figures := look.Elapsed(time.Duration(e.DurationMs)*time.Millisecond) + " · " + prose.Tokens(e.Usage.Tokens()) + " tokens"
	rows := []string{titledRow(l, OutcomeMark(l, e.Outcome), WorkerName(e.Scope), look.OneLine(e.TaskSubject), l.Muted.Render(figures))}
	if e.Outcome == events.Success {
		return rows
	}
	why := t.output(l.Inset(len(look.Margin)), []string{look.OneLine(cmp.Or(e.Error, string(e.Outcome)))})
	return append(rows, look.Prefix(look.Margin, why)...)
}
