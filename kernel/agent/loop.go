package agent

import (
	"context"
	"fmt"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
)

const (
	maxRefusals      = 8 // of Stop guards, in one task
	maxContinuations = 3 // of replies that hit the output limit
	maxSilences      = 1 // empty replies that are asked about
)

// loop asks the model and runs its tools until the task ends.
func (t *task) loop(ctx context.Context) (end *events.Ending, err error) {
	for end == nil && err == nil {
		end, err = t.step(ctx)
	}
	return end, err
}

// step is one model request and its tool calls. It returns nil, nil to go on.
func (t *task) step(ctx context.Context) (*events.Ending, error) {
	if err := t.ready(ctx); err != nil {
		return nil, err
	}
	reply, err := t.askModel(ctx)
	if err != nil {
		return nil, err
	}
	if limit := t.toolLimit(); limit > 0 && t.calls > limit { // that was its last reply
		_, _ = t.runCalls(ctx, reply.Message.Calls()) // all are refused
		return nil, events.Errorf(events.CodeMaxTurns, "it reached its limit of %s", prose.Count(limit, "tool call"))
	}
	if calls := reply.Message.Calls(); len(calls) > 0 {
		return t.runCalls(ctx, calls)
	}
	switch {
	case reply.StopReason == events.StopRefusal:
		return nil, events.Errorf(events.CodeRejected, "the model refused to answer")
	case reply.StopReason == events.StopMaxTokens:
		return nil, t.askForRest()
	case strings.TrimSpace(t.said) == "":
		return nil, t.askForAnswer()
	}
	return t.finish(ctx)
}

func (t *task) askForRest() error {
	t.continuations++
	if t.continuations > maxContinuations {
		return events.Errorf(events.CodeLimit, "the model's reply hit its output limit %d times", t.continuations)
	}
	t.tell("Your reply was cut off at the output limit. Go on from exactly where it stopped.")
	return nil
}

// askForAnswer keeps a task in which the model has said nothing from passing for done.
func (t *task) askForAnswer() error {
	t.silences++
	if t.silences > maxSilences {
		return events.Errorf(events.CodeRejected, "the model's reply was empty %d times", t.silences)
	}
	t.tell("Your reply was empty. Go on with the task, or give your answer.")
	return nil
}

// ready waits until the agent may take a step, and empties its inbox.
func (t *task) ready(ctx context.Context) error {
	s := t.s
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := t.awaitFree(ctx); err != nil {
		return err
	}
	if limit := s.opened.MaxTurns; limit > 0 && t.base.Depth == 0 && t.turns >= limit {
		return events.Errorf(events.CodeMaxTurns, "it reached its limit of %s", prose.Count(limit, "turn"))
	}
	t.takeInbox(nil)
	return t.journal.Err()
}

// awaitFree does not count the time that others hold the agent up against its own.
func (t *task) awaitFree(ctx context.Context) error {
	if !t.free() {
		defer t.clock.pause()()
	}
	if err := t.s.until(ctx, t.free); err != nil {
		return err
	}
	return context.Cause(ctx)
}

// finish follows a reply with no calls. The task goes on if a guard objects, or
// if a message arrives before its workers are done.
func (t *task) finish(ctx context.Context) (*events.Ending, error) {
	s := t.s
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(t.inbox) > 0 {
		return nil, nil
	}
	stop := &events.Event{
		Name: events.Stop, Scope: t.Agent.scope(), TaskSubject: t.subject,
		LastAssistantMessage: t.said, StopHookActive: t.refusals > 0, Workers: t.running(),
	}
	s.mu.Unlock()
	verdict := s.Consult(ctx, stop)
	s.mu.Lock()
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case verdict.End != nil:
		t.record(stop)
		return verdict.End, nil
	case verdict.Decision == events.Deny && t.refusals < maxRefusals:
		t.refusals++
		t.queue(newID(), string(events.Stop), events.UserText(fmt.Sprintf("You are not done yet: %s", verdict.Reason)))
		return nil, nil
	}
	if err := s.until(ctx, func() bool { return len(t.inbox) > 0 || t.running() == 0 }); err != nil || len(t.inbox) > 0 {
		return nil, err
	}
	t.record(stop)
	if err := t.awaitFree(ctx); err != nil || len(t.inbox) > 0 {
		return nil, err
	}
	t.ending = true
	return &events.Ending{Outcome: events.Success}, nil
}

func (t *task) toolLimit() int {
	if t.role == nil {
		return 0
	}
	return t.role.MaxToolCalls
}

// tell puts the kernel's own words in the history.
func (t *task) tell(text string) {
	t.note(&events.Event{Name: events.MessageAdded, Source: "kernel", Message: events.UserText(text)})
}
