package compactor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	summarySource = "summary"
	summaryFrame  = "<summary>\n%s\n</summary>\nThis summary stands for earlier messages, including the work done on the request above it, if there is one. " +
		"Recall searches those messages. Go on from here without mentioning the summary, and repeat no finished work."
	// blockTokens is about what a block costs apart from its text.
	blockTokens = 12
)

var (
	errNothing = errors.New("there is nothing to compact yet")
	errRefused = errors.New("compaction was refused")
)

// An order says what to summarise: the messages from one index up to another.
type order struct {
	trigger  string // "manual" or "auto"
	focus    string
	from, to int
}

// compact replaces a part of the view by its summary.
func (j *job) compact(ctx context.Context, v *view, o order) error {
	end := o.to
	o.to = max(o.from, min(o.to, v.unread()))
	with := v.inForce(o)
	// A third stays free for the next steps, and for text that is denser than estimated.
	unread, cut := v.fit(o.to, end, (v.room()-textTokens(with))*2/3)
	if o.from == o.to && !cut {
		return errNothing
	}
	type notice struct {
		Trigger string `json:"trigger"`
		Focus   string `json:"custom_instructions"`
	}
	verdict, err := j.host.Consult(ctx, events.Event{Name: preCompact, Scope: j.scope, Data: sdk.JSON(notice{o.trigger, o.focus})})
	if err != nil {
		return err
	}
	if verdict.Decision == events.Deny {
		return fmt.Errorf("%w: %s", errRefused, verdict.Reason)
	}
	o.focus = strings.TrimSpace(o.focus + "\n" + verdict.Context)

	text := "Shortened messages that were too large for the context window."
	if o.from < o.to {
		if j.scope.Depth == 0 {
			j.host.Show(ctx, j.scope.Ref, events.SlotStatus, "compacting…")
			defer j.host.Show(context.WithoutCancel(ctx), j.scope.Ref, events.SlotStatus, "")
		}
		summary, err := j.summarise(ctx, v, o)
		if err != nil {
			j.count(ctx, "summary", err)
			return err
		}
		m := events.UserText(fmt.Sprintf(summaryFrame, summary))
		m.Blocks[0].Source = summarySource
		with = append(with, m)
		text = fmt.Sprintf("Compacted %s (%s tokens) into a summary of %s. /compact undo takes it back.",
			prose.Count(o.to-o.from, "message"), prose.Tokens(v.size(o.from, o.to)), prose.Tokens(events.EstimateTokens(len(summary))))
	}
	err = j.host.Rewrite(ctx, events.RewriteRequest{
		Ref: j.scope.Ref, Version: v.Version, Refresh: true, Reserve: v.ContextWindow - v.threshold, Text: text,
		Rewrite: events.Rewrite{From: o.from, To: end, With: append(with, unread...)},
	})
	j.count(ctx, "summary", err)
	return err
}

// inForce returns the user's current request, with what they have added to it
// since, if the order would summarise it.
func (v *view) inForce(o order) []*events.Message {
	start := v.request()
	if start < o.from || start >= o.to {
		return nil
	}
	request := *v.Messages[start]
	request.Blocks = slices.DeleteFunc(slices.Clone(request.Blocks), func(b events.Block) bool { return b.Source != "" && b.Source != events.FromUser })
	for _, m := range v.Messages[start+1 : o.to] {
		for _, b := range m.Blocks {
			if b.Source == events.FromUser {
				request.Blocks = append(request.Blocks, b)
			}
		}
	}
	// Whole, a huge request would leave no room to work in.
	shorten([]*events.Message{&request}, max(v.room()*2/3, v.summary), func(*events.Message, events.Block) bool { return true })
	return []*events.Message{&request}
}

// room is what a compacted view may hold besides its summary.
func (v *view) room() int { return max(v.warning-v.fixed()-v.summary, v.summary) }

// fit returns copies of the unread messages, without an earlier recap, which is
// about to be made anew. If they would fill the window alone it shortens the
// largest, though not the current request, and says so.
func (v *view) fit(from, to, room int) (fitted []*events.Message, cut bool) {
	var request *events.Message
	for i := from; i < to; i++ {
		m := *v.Messages[i]
		if m.Blocks = slices.Clone(m.Blocks); m.Blocks[0].Source != events.FromRecap {
			fitted = append(fitted, &m)
		}
		if i == v.request() {
			request = &m
		}
	}
	return fitted, shorten(fitted, room, func(m *events.Message, b events.Block) bool {
		return m.Role == events.User && (m != request || b.Source != "")
	})
}

// shorten cuts the middles out of the largest texts that it may, until the
// messages take about room tokens. It reports whether it cut any.
func shorten(messages []*events.Message, room int, may func(*events.Message, events.Block) bool) (cut bool) {
	const leastBytes, noteBytes = 700, 50
	var texts []*string
	for _, m := range messages {
		for i, b := range m.Blocks {
			if may(m, b) {
				texts = append(texts, &m.Blocks[i].Text)
			} else {
				room -= events.EstimateTokens(len(b.Text) + len(b.Input))
			}
		}
	}
	slices.SortFunc(texts, func(a, b *string) int { return len(*a) - len(*b) })
	bytes := room * bytesPerToken
	for i, text := range texts {
		if share := max(bytes/(len(texts)-i), leastBytes); len(*text) > share {
			*text, cut = clip.Middle(*text, share-noteBytes), true
		}
		bytes -= len(*text)
	}
	return cut
}

func textTokens(messages []*events.Message) (tokens int) {
	for _, m := range messages {
		tokens += events.EstimateTokens(len(m.Text()))
	}
	return tokens
}
