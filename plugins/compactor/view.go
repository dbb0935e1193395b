package compactor

import (
	"context"
	"slices"

	"github.com/verboo-kernel/verboo/events"
)

// A view is an agent's whole history at one moment.
type view struct {
	events.History
	lines
}

// readView reads the history. window, if not zero, overrides the kernel's.
func (j *job) readView(ctx context.Context, window int) (*view, error) {
	v := &view{}
	for {
		page, err := j.host.History(ctx, events.HistoryRequest{Ref: j.scope.Ref, From: len(v.Messages)})
		if err != nil {
			return nil, err
		}
		if len(v.Messages) > 0 && page.Version != v.Version {
			v = &view{}
			continue
		}
		done := len(page.Messages) == 0 || len(v.Messages)+len(page.Messages) >= page.Total
		page.Messages, page.Tokens = append(v.Messages, page.Messages...), append(v.Tokens, page.Tokens...)
		v.History = page
		if done {
			break
		}
	}
	if window > 0 {
		v.ContextWindow = window
	}
	v.lines = linesOf(v.ContextWindow)
	return v, nil
}

// outline reads the history's totals, and spares its messages.
func (j *job) outline(ctx context.Context) (events.History, error) {
	return j.host.History(ctx, events.HistoryRequest{Ref: j.scope.Ref, Limit: 1, Outline: true})
}

// size estimates the messages from one index up to another.
func (v *view) size(from, to int) (tokens int) {
	for _, n := range v.Tokens[from:to] {
		tokens += n
	}
	return tokens
}

// fixed estimates the system prompt and the tools, which no compaction shrinks.
func (v *view) fixed() int {
	tokens := v.ToolTokens
	for _, n := range v.SystemTokens {
		tokens += n
	}
	return tokens
}

// turns returns the index of each prompt.
func (v *view) turns() []int {
	var starts []int
	for i, m := range v.Messages {
		if m.TaskID != "" {
			starts = append(starts, i)
		}
	}
	return starts
}

// request returns the index of the latest prompt, or -1.
func (v *view) request() int {
	if turns := v.turns(); len(turns) > 0 {
		return turns[len(turns)-1]
	}
	return -1
}

// unread returns where the messages start that the model has not answered yet,
// along with the calls that they are the results of. These are never summarised.
func (v *view) unread() int {
	for i, m := range slices.Backward(v.Messages) {
		if m.Role == events.Assistant {
			if len(m.Calls()) > 0 {
				return i
			}
			return i + 1
		}
	}
	return 0
}
