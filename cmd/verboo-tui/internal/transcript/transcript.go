// Package transcript turns one agent's events into rows for the scrollback. It
// draws a journal and a live session alike.
package transcript

import (
	"cmp"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/markdown"
	"github.com/verboo-kernel/verboo/events"
)

// compactPrompt is how many rows of a prompt a compact transcript shows.
const compactPrompt = 12

// A Transcript remembers just enough to draw the next event.
type Transcript struct {
	// Expanded shows reasoning, and all of every prompt, call and result.
	Expanded bool
	// Joined ignores deltas until the next reply, for a client that missed the first ones.
	Joined bool
	// Echoed skips the next prompt, which a command that is already on screen made.
	Echoed bool
	// Calls have begun and not ended.
	Calls []*events.Event
	// Queued are the user's prompts that the model has not been given yet.
	Queued []*events.Event

	look     *look.Look
	prompted *events.Event     // the latest UserPromptSubmit
	progress map[string]string // of Calls, by id
	reply    *markdown.Stream
	streamed strings.Builder
	noticed  string // the latest notice of this task
	replying bool   // rows of the reply in progress are final
	tight    bool   // the last thing drawn was one line, and another may follow at once
}

// New starts a transcript.
func New(l *look.Look) *Transcript {
	return &Transcript{look: l, reply: markdown.NewStream(l), progress: map[string]string{}}
}

// Apply returns the rows that an event adds.
func (t *Transcript) Apply(e *events.Event) []string {
	l := t.look
	switch e.Name {
	case events.TaskStarted:
		return t.started(e)
	case events.UserPromptSubmit:
		t.prompted = e
	case events.MessageQueued:
		if t.prompted != nil && t.prompted.ID == e.Key {
			t.Queued, t.Echoed = append(t.Queued, t.prompted), false
		}
	case events.MessageAdded:
		var rows []string
		for _, prompt := range t.Dequeue(e.Delivers) {
			rows = append(rows, t.Prompt(prompt)...)
		}
		return rows
	case events.TaskStopped:
		t.Dequeue(e.Delivers)
	case events.ModelReplied:
		if e.Message != nil {
			return t.replied(e.Message)
		}
	case events.ModelFailed:
		return t.modelFailed(e)
	case events.PreToolUse:
		t.Calls = append(t.Calls, e)
	case events.PostToolUse, events.PostToolUseFailure, events.ToolRefused:
		t.Calls = slices.DeleteFunc(t.Calls, func(c *events.Event) bool { return c.ToolUseID == e.ToolUseID })
		delete(t.progress, e.ToolUseID)
		return t.lines(t.call(e))
	case events.TaskCompleted:
		t.Calls = nil
		clear(t.progress)
		return append(t.endReply(""), t.completed(e)...)
	default:
		t.noticed = cmp.Or(e.Text, t.noticed)
		return t.Notice(l.Muted, e.Text)
	}
	return nil
}

// Block sets rows apart from what is above.
func (t *Transcript) Block(rows []string) []string {
	if len(rows) == 0 {
		return nil
	}
	t.tight = false
	return append([]string{""}, rows...)
}

// lines is Block, except that single lines stay together.
func (t *Transcript) lines(rows []string) []string {
	if len(rows) == 0 {
		return nil
	}
	single := len(rows) == 1
	if !t.tight {
		rows = t.Block(rows)
	}
	t.tight = single
	return rows
}

// Notice draws a remark from verboo or a plugin.
func (t *Transcript) Notice(style lipgloss.Style, text string) []string {
	return t.Marked(t.look.Accent.Render("◆"), style, text)
}

// Marked is Notice with another mark.
func (t *Transcript) Marked(mark string, style lipgloss.Style, text string) []string {
	return t.lines(t.look.Note(mark+" ", style, text))
}

// Failure draws an error.
func (t *Transcript) Failure(text string) []string {
	return t.Marked(t.look.Bad.Render("✗"), t.look.Bad, text)
}

// Prompt draws what the user said.
func (t *Transcript) Prompt(text string) []string {
	l := t.look
	var rows []string
	lines := look.Lines(text)
	first := l.Accent.Render("❯") + " "
	for i, line := range lines {
		if rows = append(rows, l.Wrap(first, look.Margin, l.Bold.Render(line))...); !t.Expanded && len(rows) > compactPrompt {
			rows = append(rows[:compactPrompt], l.Fit(look.Margin+more(l, len(lines)-i, "more line")))
			break
		}
		first = look.Margin
	}
	return t.Block(rows)
}

func (t *Transcript) started(e *events.Event) []string {
	text, echoed := e.TaskDescription, t.Echoed
	t.noticed = ""
	if t.prompted != nil && t.prompted.TaskID == e.TaskID {
		text = t.prompted.Prompt // which is empty if the task only goes on
	}
	var rows []string
	for _, left := range t.Queued { // by a task that failed; the model reads them first
		rows = append(rows, t.Prompt(left.Prompt)...)
	}
	t.Queued, t.Echoed = nil, false
	if echoed {
		return rows
	}
	return append(rows, t.Prompt(text)...)
}

// Dequeue takes the prompts with these keys out of Queued, and returns their texts.
func (t *Transcript) Dequeue(keys []string) (prompts []string) {
	t.Queued = slices.DeleteFunc(t.Queued, func(q *events.Event) bool {
		taken := slices.Contains(keys, q.ID)
		if taken {
			prompts = append(prompts, q.Prompt)
		}
		return taken
	})
	return prompts
}

func (t *Transcript) modelFailed(e *events.Event) []string {
	if e.Purpose != "" {
		return nil
	}
	t.dropReply()
	if e.RetryInMs == 0 { // the task's end has the error
		return nil
	}
	return t.Marked(t.look.Warn.Render("↻"), t.look.Muted, e.Text)
}

func (t *Transcript) completed(e *events.Event) []string {
	switch e.Outcome {
	case events.Success:
		return nil
	case events.Cancelled:
		if e.ErrorCode == events.CodeDenied {
			return t.Marked(t.look.Muted.Render("■"), t.look.Muted, "Stopped: "+e.Error)
		}
		return t.Marked(t.look.Muted.Render("■"), t.look.Muted, "Stopped")
	}
	why := cmp.Or(e.Error, string(e.Outcome))
	if first, rest, _ := strings.Cut(why, "\n"); first == t.noticed {
		why = cmp.Or(strings.TrimSpace(rest), "The task failed")
	}
	return t.Failure(why)
}
