// Package history derives what a model sees from an agent's events. Whatever
// events are lost or rewritten, the view is one that providers accept: it starts
// with the user, and each tool call is followed by exactly one result.
package history

import (
	"cmp"
	"slices"
	"time"

	"github.com/verboo-kernel/verboo/events"
)

// Interrupted is the result of a call whose real result was never recorded.
const Interrupted = "This call was interrupted, and its outcome is unknown: it may have run in part, in full, or not at all. Check before you repeat it."

// A History is the current view. It is not safe for concurrent use.
type History struct {
	System *events.SystemPrompt
	// Version counts rewrites.
	Version int

	messages []*events.Message
	results  []events.Block // for the last message's calls; a Type is set once it has arrived
	callIDs  map[string]bool
	cleared  map[string]bool
	oldest   time.Time // of the results that are not cleared

	reported, estimated int // tokens: as of the last reply, and since

	rewrites []string // the ids of those that stand
	undone   map[string]bool
	stale    bool
}

// New returns an empty history.
func New() *History {
	return &History{callIDs: map[string]bool{}, cleared: map[string]bool{}, undone: map[string]bool{}}
}

// Apply moves the view past one event.
func (h *History) Apply(e *events.Event) {
	switch e.Name {
	case events.MessageAdded:
		h.add(e.Message)
	case events.ModelReplied:
		h.add(e.Message)
		if e.Purpose == "" && e.Usage.Tokens() > 0 {
			h.reported, h.estimated = e.Usage.Tokens(), 0
		}
	case events.PostToolUse, events.PostToolUseFailure, events.ToolRefused:
		h.addResult(events.Block{
			Type: events.ToolResultBlock, ID: e.ToolUseID, Text: e.ToolResponse, Images: e.Images,
			IsError: e.Name != events.PostToolUse,
		}, e.Time)
	case events.PromptSet:
		h.estimated += SystemTokens(e.System) - SystemTokens(h.System)
		h.System = e.System
	case events.HistoryRewritten:
		h.rewrite(e.ID, e.Rewrite)
	}
}

// Messages returns the view. While calls are open, it ends before the reply that
// made them. The slice and its messages never change.
func (h *History) Messages() []*events.Message {
	if h.results != nil {
		return slices.Clip(h.messages[:len(h.messages)-1])
	}
	return slices.Clip(h.messages)
}

// Open returns the last reply's calls that have no result yet.
func (h *History) Open() []events.Block {
	if h.results == nil {
		return nil
	}
	var open []events.Block
	for i, call := range h.messages[len(h.messages)-1].Calls() {
		if h.results[i].Type == "" {
			open = append(open, call)
		}
	}
	return open
}

// HasCall reports whether a call in the view has this id.
func (h *History) HasCall(id string) bool { return h.callIDs[id] }

// Tokens is the size that the provider last reported, plus an estimate of what
// has changed since.
func (h *History) Tokens() int { return h.reported + h.estimated }

// OldestResult is when the oldest tool result that still has its text came in.
func (h *History) OldestResult() time.Time { return h.oldest }

func (h *History) add(m *events.Message) {
	if m == nil || len(m.Blocks) == 0 {
		return
	}
	if m.Blocks[0].Type == events.ToolResultBlock {
		for _, result := range m.Blocks {
			h.addResult(result, m.Time)
		}
		return
	}
	h.interruptOpen(m.Time)
	if len(h.messages) == 0 && m.Role != events.User {
		h.push(events.UserText("(The start of this conversation is missing.)"))
	}
	h.push(m)
	for _, call := range m.Calls() {
		h.callIDs[call.ID] = true
		h.results = append(h.results, events.Block{ID: call.ID})
	}
}

// interruptOpen gives every open call the result Interrupted.
func (h *History) interruptOpen(at time.Time) {
	for _, call := range h.Open() {
		h.addResult(events.Block{Type: events.ToolResultBlock, ID: call.ID, Text: Interrupted, IsError: true}, at)
	}
}

// addResult drops a result that no open call waits for.
func (h *History) addResult(result events.Block, at time.Time) {
	i := slices.IndexFunc(h.results, func(b events.Block) bool { return b.ID == result.ID && b.Type == "" })
	if i < 0 || result.Type != events.ToolResultBlock {
		return
	}
	if len(result.Images) == 0 {
		result.Text = cmp.Or(result.Text, "(no output)")
	}
	if h.oldest.IsZero() && !h.cleared[result.ID] {
		h.oldest = at
	}
	h.results[i] = result
	if !slices.ContainsFunc(h.results, func(b events.Block) bool { return b.Type == "" }) {
		h.push(&events.Message{Role: events.User, Blocks: h.results, Time: at})
		h.results = nil
	}
}

func (h *History) push(m *events.Message) {
	h.messages = append(h.messages, m)
	h.estimated += Tokens(m)
}
