package agent

import (
	"context"
	"slices"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/kernel/history"
)

const (
	pageBytes    = 2 << 20
	outlineBytes = 200
)

// History reads a page of the current view.
func (a *Agent) History(_ context.Context, r events.HistoryRequest) (events.History, error) {
	m, _ := a.findModel("") // without a model there is no window
	a.s.mu.Lock()
	defer a.s.mu.Unlock()
	defer a.rest()
	h := a.view()
	all := h.Messages()
	page := events.History{
		Total: len(all), Version: h.Version, ContextTokens: h.Tokens(), ContextWindow: m.ContextWindow, Model: m.Name,
		SystemTokens: map[string]int{},
	}
	if h.System != nil {
		page.ToolTokens = history.ToolTokens(h.System.Tools)
		for _, section := range h.System.Sections {
			page.SystemTokens[section.Name] = events.EstimateTokens(len(section.Text))
		}
	}
	size := 0
	for _, message := range all[min(max(r.From, 0), len(all)):] {
		if size > pageBytes || r.Limit > 0 && len(page.Messages) == r.Limit {
			break
		}
		page.Tokens = append(page.Tokens, history.Tokens(message))
		if r.Outline {
			message = outline(message)
		}
		page.Messages = append(page.Messages, message)
		size += sizeOf(message)
	}
	return page, nil
}

func outline(m *events.Message) *events.Message {
	short := *m
	short.Blocks = slices.Clone(m.Blocks)
	for i := range short.Blocks {
		b := &short.Blocks[i]
		b.Text, b.Images, b.Input, b.Opaque = clip.Head(b.Text, outlineBytes), nil, nil, nil
	}
	return &short
}

func sizeOf(m *events.Message) (bytes int) {
	for _, b := range m.Blocks {
		bytes += 100 + len(b.Text) + len(b.Input) + len(b.Opaque)
		for _, image := range b.Images {
			bytes += len(image.Data)
		}
	}
	return bytes
}

// Rewrite gives the agent a new view of its history.
func (a *Agent) Rewrite(ctx context.Context, r events.RewriteRequest) (done events.None, err error) {
	s, offers := a.s, a.s.Host.Offers()
	m, _ := a.findModel("") // without a model there is no window
	r.Rewrite.Undo, r.Rewrite.Recap = "", nil
	s.mu.Lock()
	defer s.mu.Unlock()
	defer a.rest()
	var sections []events.Section
	retake := r.Refresh && r.Rewrite.From == 0
	if r.Refresh {
		call := events.ContextCall{Scope: a.scope(), ContextWindow: m.ContextWindow, TokensLeft: max(m.ContextWindow-r.Reserve-a.view().Preview(&r.Rewrite), 0)}
		s.mu.Unlock()
		if retake {
			sections = s.take(ctx, offers, false, call, nil)
		}
		r.Rewrite.Recap = &events.Message{Role: events.User, Time: time.Now().UTC()}
		if !r.Undo {
			for _, recap := range s.take(ctx, offers, true, call, nil) {
				withText(r.Rewrite.Recap, recap.Text)
			}
			for i := range r.Rewrite.Recap.Blocks {
				r.Rewrite.Recap.Blocks[i].Source = events.FromRecap
			}
		}
		s.mu.Lock()
	}
	switch h := a.view(); {
	case ctx.Err() != nil:
		return done, context.Cause(ctx)
	case r.Version != h.Version:
		return done, events.Errorf(events.CodeConflict, "the history was rewritten meanwhile")
	case r.Undo && h.Undoable() == "":
		return done, events.Errorf(events.CodeNotFound, "there is no rewrite to take back")
	case r.Undo:
		r.Rewrite = events.Rewrite{Undo: h.Undoable()}
	}
	a.record(&events.Event{Name: events.HistoryRewritten, Plugin: wire.Addressee(ctx), Rewrite: &r.Rewrite, Text: r.Text, ContextTokens: a.view().Tokens()})
	if retake {
		a.setPrompt(offers, sections)
	}
	return done, a.journal.Err()
}
