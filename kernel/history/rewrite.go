package history

import (
	"slices"
	"time"

	"github.com/verboo-kernel/verboo/events"
)

// Undoable returns the id of the latest rewrite that stands, or "".
func (h *History) Undoable() string {
	if len(h.rewrites) == 0 {
		return ""
	}
	return h.rewrites[len(h.rewrites)-1]
}

// Rebuilt returns h, unless a rewrite was undone. A history keeps no earlier
// view in memory, so it is then made anew from the events that replay visits.
func (h *History) Rebuilt(replay func(visit func(*events.Event)) error) (*History, error) {
	if !h.stale {
		return h, nil
	}
	fresh := New()
	fresh.undone = h.undone
	return fresh, replay(fresh.Apply)
}

// Preview returns the tokens that the view would hold after a rewrite.
func (h *History) Preview(r *events.Rewrite) int {
	trial := New()
	trial.System, trial.messages = h.System, h.Messages()
	trial.rewrite("", r)
	return trial.Tokens()
}

func (h *History) rewrite(id string, r *events.Rewrite) {
	h.Version++
	switch {
	case r == nil || h.undone[id]:
		return
	case r.Undo != "":
		h.stale = h.stale || !h.undone[r.Undo]
		h.undone[r.Undo] = true
		return
	}
	h.rewrites = append(h.rewrites, id)

	settled := h.Messages()
	pending, results := h.messages[len(settled):], h.results
	from := min(max(r.From, 0), len(settled))
	to := min(max(r.To, from), len(settled))
	view := slices.Concat(settled[:from], r.With, settled[to:], []*events.Message{r.Recap}, pending)

	before, wasCleared := h.Tokens(), h.cleared
	estimateBefore := SystemTokens(h.System)
	for _, m := range h.messages {
		estimateBefore += Tokens(m)
	}
	h.messages, h.results, h.oldest = nil, nil, time.Time{}
	h.callIDs, h.cleared = map[string]bool{}, map[string]bool{}
	h.reported, h.estimated = 0, SystemTokens(h.System)

	toClear := map[string]bool{}
	for _, id := range r.Clear {
		toClear[id] = true
	}
	for _, m := range view {
		if m != nil {
			h.add(h.withCleared(m, toClear, wasCleared, r.ClearText))
		}
	}
	if results != nil {
		h.results = results
	} else {
		h.interruptOpen(time.Time{})
	}
	// Text that counted for more than its estimate before still does, within reason.
	if estimateBefore > 0 && before > estimateBefore {
		h.estimated = min(h.estimated*before/estimateBefore, h.estimated*3/2)
	}
}

// withCleared returns m, or a copy of it with text in place of some results.
func (h *History) withCleared(m *events.Message, toClear, wasCleared map[string]bool, text string) *events.Message {
	changed := m
	for i, b := range m.Blocks {
		if b.Type != events.ToolResultBlock || !toClear[b.ID] && !wasCleared[b.ID] {
			continue
		}
		h.cleared[b.ID] = true
		if !toClear[b.ID] {
			continue
		}
		if changed == m {
			changed = &events.Message{Role: m.Role, Blocks: slices.Clone(m.Blocks), Time: m.Time}
		}
		changed.Blocks[i].Text, changed.Blocks[i].Images = text, nil
	}
	return changed
}
