package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/events"
)

// complete ends the task's workers, asks the guards and records the end.
func (t *task) complete(ctx context.Context, end events.Ending) {
	s := t.s
	s.mu.Lock()
	t.ending = true
	for _, w := range t.workers {
		w.stop("the task that it worked for ended")
	}
	_ = s.until(context.Background(), func() bool { return t.running() == 0 }) // it cannot be cancelled
	if err := t.journal.Err(); err != nil && end.Outcome == events.Success {
		end = endingOf(err, false)
	}
	done := t.completion(end)
	s.mu.Unlock()

	var verdict events.Verdict
	if ctx.Err() == nil {
		verdict = s.Consult(ctx, done)
	}
	if ctx.Err() != nil { // guards hear of a cancelled task too, to clean up after it
		s.mu.Lock()
		done = t.completion(endingOf(context.Cause(ctx), true))
		s.mu.Unlock()
		verdict = s.Consult(context.WithoutCancel(ctx), done)
	}
	addToReport(done, verdict)
	done.DurationMs = millis(time.Since(t.started))
	t.note(done)
	if err := t.journal.Sync(); err != nil && done.Outcome == events.Success {
		s.mu.Lock()
		defer s.mu.Unlock()
		t.completed = t.completion(endingOf(err, false))
	}
}

func addToReport(done *events.Event, guards events.Verdict) {
	if guards.Context != "" {
		done.LastAssistantMessage = strings.TrimSpace(done.LastAssistantMessage + "\n\n" + guards.Context)
	}
}

func (t *task) completion(end events.Ending) *events.Event {
	e := &events.Event{
		Name: events.TaskCompleted, Scope: t.Agent.scope(), TaskSubject: t.subject, TaskDescription: t.description,
		Model: t.modelName(), Usage: t.spent, Turns: t.turns, LastAssistantMessage: t.said,
	}
	e.SetOutcome(end.Outcome)
	if end.Outcome == events.Success {
		e.LastAssistantMessage = cmp.Or(end.Text, t.said)
	} else {
		e.Error, e.ErrorCode = end.Text, end.Code
	}
	return e
}

// running counts the agent's workers whose tasks have not settled.
func (a *Agent) running() (n int) {
	for _, w := range a.workers {
		if w.busy() {
			n++
		}
	}
	return n
}

// free reports whether no subscriber and no stand-in holds the agent up.
func (a *Agent) free() bool { return a.holds == 0 && !slices.ContainsFunc(a.standIns, (*Agent).busy) }

func (t *task) settleWhenFree(ctx context.Context) {
	t.s.mu.Lock()
	defer t.s.mu.Unlock()
	if t.s.until(ctx, t.free) == nil {
		t.settle()
	}
}

// settle fixes the result, and reports it. Of several stand-ins, the first that
// succeeded counts, or else the last.
func (t *task) settle() {
	t.result = t.completed
	var answered bool
	for _, other := range t.standIns {
		if other.spec.Settles == t.scope.TaskID && !answered {
			t.result, answered = other.task.result, other.task.result.Outcome == events.Success
		}
	}
	if to := t.s.find(cmp.Or(t.base.StandsFor, t.base.ParentID)); to != nil {
		to.queue(t.scope.TaskID, t.base.AgentID, events.UserText(t.report()))
	}
	t.rest()
	t.s.changed.Broadcast()
}

func (t *task) report() string {
	who, r := fmt.Sprintf("Worker %s (%s)", t.base.AgentID, t.subject), t.result
	if t.base.StandsFor != "" {
		who = fmt.Sprintf("Agent %s, which took up your task,", t.base.AgentID)
	} else if r.AgentID != t.base.AgentID {
		who += fmt.Sprintf(" was replaced by %s, which", r.AgentID)
	}
	if r.Outcome == events.Success {
		return who + " finished:\n\n" + cmp.Or(r.LastAssistantMessage, "(it gave no report)")
	}
	text := fmt.Sprintf("%s did not finish (%s): %s", who, r.Outcome, r.Error)
	if r.LastAssistantMessage != "" {
		text += "\n\nIts last message:\n\n" + r.LastAssistantMessage
	}
	return text
}
