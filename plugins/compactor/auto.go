package compactor

import (
	"context"
	"errors"
	"fmt"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const tooLittle = "it freed too little"

// beforePrompt keeps out a prompt that could not be answered, so that it does
// not lodge in the history.
func (p *plugin) beforePrompt(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	j, err := p.begin(ctx, host, e.Scope)
	if err != nil {
		return events.Verdict{}, err
	}
	v, err := j.readView(ctx, 0)
	if err != nil {
		return events.Verdict{}, err
	}
	switch tokens := events.EstimateTokens(len(e.Prompt)); {
	case tokens > v.summary && v.fixed()+tokens >= v.limit:
		return refuse(fmt.Sprintf("This prompt is about %s tokens, and the model has room for %s. Shorten it, or save it in a file and name that.",
			prose.Tokens(tokens), prose.Tokens(v.limit-v.fixed()))), nil
	case v.ContextTokens+tokens >= v.limit && !j.automatic():
		return j.refuseAsFull(v.ContextTokens+tokens, v.ContextWindow), nil
	}
	return events.Verdict{}, nil
}

func (p *plugin) beforeRequest(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	j, err := p.begin(ctx, host, e.Scope)
	if err != nil {
		return events.Verdict{}, err
	}
	j.work.Lock()
	defer j.work.Unlock()
	if j.maxAge() > 0 && e.OldestResultAgeMs > j.maxAge().Milliseconds() {
		if err := j.clearAged(ctx); err != nil {
			return events.Verdict{}, err
		}
	}
	l := linesOf(e.ContextWindow)
	if e.ContextTokens < l.threshold {
		j.warn(ctx, e.ContextTokens, l)
		return events.Verdict{}, nil
	}
	v, err := j.readView(ctx, e.ContextWindow)
	if err != nil {
		return events.Verdict{}, err
	}
	tokens := v.ContextTokens
	if tokens >= l.threshold {
		if tokens, _, err = j.makeRoom(ctx, v, false); err != nil {
			return events.Verdict{}, err
		}
	}
	if tokens >= l.limit {
		return j.refuseAsFull(tokens, e.ContextWindow), nil
	}
	return events.Verdict{}, nil
}

// afterOverflow believes the provider over any estimate.
func (p *plugin) afterOverflow(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	j, err := p.begin(ctx, host, e.Scope)
	if err != nil {
		return events.Verdict{}, err
	}
	j.work.Lock()
	defer j.work.Unlock()
	v, err := j.readView(ctx, min(e.ContextWindow, e.ContextTokens))
	if err != nil {
		return events.Verdict{}, err
	}
	_, changed, err := j.makeRoom(ctx, v, true)
	if err == nil && !changed {
		verdict := j.refuseAsFull(v.ContextTokens, e.ContextWindow)
		verdict.Reason += " The provider said: " + e.Error
		return verdict, nil
	}
	return events.Verdict{Retry: changed}, err
}

// makeRoom frees context if it may, the cheap way if that is enough, and returns
// the tokens that remain. What goes wrong with a compaction is counted, and is no error.
func (j *job) makeRoom(ctx context.Context, v *view, overflowed bool) (tokens int, changed bool, err error) {
	if err := j.judgeLast(ctx, v); err != nil || !j.automatic() {
		return v.ContextTokens, false, err
	}
	// Clearing must buy as many steps as the warning gives twice over, or it would
	// only cost the cache. After an overflow the estimates are not good enough to tell.
	if c := v.allButRecent(); !overflowed && v.ContextTokens-c.freed <= 2*v.warning-v.threshold {
		err = j.clear(ctx, v, c)
	} else {
		err = j.compact(ctx, v, order{trigger: "auto", to: len(v.Messages)})
	}
	switch {
	case ctx.Err() != nil:
		return 0, false, ctx.Err()
	case errors.Is(err, errNothing) || errors.Is(err, errRefused):
		return v.ContextTokens, false, nil
	case err != nil:
		return v.ContextTokens, false, j.fail(ctx, err.Error())
	}
	after, err := j.outline(ctx)
	if err != nil {
		return 0, true, err
	}
	j.warned = false
	if after.ContextTokens >= v.threshold {
		return after.ContextTokens, true, j.fail(ctx, tooLittle)
	}
	j.unproven = after.Total
	return after.ContextTokens, true, nil
}

// judgeLast counts the last compaction as a failure if the context is full again
// and what has been added since does not explain that.
func (j *job) judgeLast(ctx context.Context, v *view) error {
	left := min(j.unproven, len(v.Messages))
	j.unproven = 0
	if left == 0 {
		return nil
	}
	if v.ContextTokens-2*v.size(left, len(v.Messages)) >= v.warning {
		return j.fail(ctx, tooLittle)
	}
	return j.resetFailures(ctx)
}

func (j *job) warn(ctx context.Context, tokens int, l lines) {
	if tokens < l.warning || j.warned || j.scope.Depth > 0 {
		return
	}
	j.warned = true
	text := fmt.Sprintf("About %s tokens are left before the conversation is compacted. /pin what must stay word for word.", prose.Tokens(l.threshold-tokens))
	if !j.automatic() {
		text = fmt.Sprintf("About %s tokens are left before the context is full. Run /compact.", prose.Tokens(l.limit-tokens))
	}
	j.host.Show(ctx, j.scope.Ref, events.SlotNotice, text)
}

func (j *job) refuseAsFull(tokens, window int) events.Verdict {
	why := "compaction could not make room"
	switch {
	case !j.Auto:
		why = "compaction.auto is false"
	case !j.automatic():
		why = fmt.Sprintf("auto-compaction is off after %d failures in a row", maxFailures)
	}
	return refuse(fmt.Sprintf("The context is full (%s of %s tokens), and %s. Run /compact, switch to a model with a larger window, or start a new session.",
		prose.Tokens(tokens), prose.Tokens(window), why))
}

func refuse(reason string) events.Verdict {
	return events.Verdict{Decision: events.Deny, Code: events.CodeOverflow, Reason: reason}
}
