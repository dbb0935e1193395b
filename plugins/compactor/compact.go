package compactor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/verboo-kernel/verboo/events"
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
