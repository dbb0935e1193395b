package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
)

const subjectBytes = 200

// A task is one turn of an agent. It runs, then ends, completes and settles.
type task struct {
	*Agent
	scope                events.Scope
	subject, description string
	promptKey            string // of the message in the inbox that started it, if one did
	role                 *events.Role
	model                string // empty for the session's
	started              time.Time
	cancel               context.CancelCauseFunc
	clock                *clock

	spent events.Usage
	turns int
	said  string // the last text of the model's

	stopped   bool          // on request: nothing may be spawned for it any more
	ending    bool          // it takes no more messages
	completed *events.Event // its own end
	result    *events.Event // that, or a stand-in's

	// Only the task's own goroutine uses these.
	calls, refusals, continuations, silences int
}

// newTask makes work the agent's task. Nothing is recorded until it is started.
func (a *Agent) newTask(work events.Task, root string) *task {
	t := &task{
		Agent: a, scope: a.base, started: time.Now(), description: work.Prompt,
		subject: clip.Line(cmp.Or(work.Subject, work.Prompt), subjectBytes),
		role:    cmp.Or(work.Role, a.spec.Role), model: cmp.Or(work.Model, a.spec.Model),
	}
	if last := a.task; last != nil && (work.Prompt == "" || !a.isMain() && work.Subject == "") {
		t.subject, t.description = last.subject, cmp.Or(work.Prompt, last.description)
	}
	t.scope.TaskID = "task-" + newID()[:12]
	t.scope.RootTaskID, t.scope.Options = cmp.Or(root, t.scope.TaskID), merged(a.base.Options, work.Options)
	if t.role != nil {
		t.scope.AgentType = cmp.Or(t.role.Name, t.scope.AgentType)
	}
	a.task = t
	return t
}

func merged(weak, strong map[string]string) map[string]string {
	if len(strong) == 0 {
		return weak
	}
	all := map[string]string{}
	maps.Copy(all, weak)
	maps.Copy(all, strong)
	return all
}

// start runs the task in a goroutine of its own, which ends when it has settled.
func (t *task) start(prompt *events.Message) {
	ctx, cancel := context.WithCancelCause(context.Background())
	t.cancel = cancel
	go func() {
		defer cancel(nil)
		t.complete(ctx, t.attempt(ctx, prompt))
		t.settleWhenFree(context.Background())
	}()
}

func (t *task) attempt(ctx context.Context, prompt *events.Message) events.Ending {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if limit := time.Duration(t.s.opened.TimeoutMs) * time.Millisecond; limit > 0 && t.base.Depth == 0 {
		t.clock = startClock(limit, func() { cancel(events.Errorf(events.CodeTimeout, "timeout: the task took longer than %v", limit)) })
		defer t.clock.pause()
	}
	end, err := t.open(ctx, prompt)
	if err == nil && end == nil {
		end, err = t.loop(ctx)
	}
	if err == nil {
		return *end
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return endingOf(err, ctx.Err() != nil)
}

func endingOf(err error, cut bool) events.Ending {
	end := events.Ending{Outcome: events.Failed, Code: events.CodeOf(err), Text: err.Error()}
	if cut && end.Code == events.CodeTimeout {
		end.Outcome = events.Timeout
	} else if cut {
		end.Outcome = events.Cancelled
	}
	return end
}

func refusal(v events.Verdict) *events.Error {
	return &events.Error{Code: cmp.Or(v.Code, events.CodeDenied), Message: v.Reason}
}

// open lets guards shape the task, and puts its prompt in the history. It returns
// the ending of a guard that has done the work itself.
func (t *task) open(ctx context.Context, prompt *events.Message) (*events.Ending, error) {
	s := t.s
	s.mu.Lock()
	started := &events.Event{
		Name: events.TaskStarted, Scope: t.Agent.scope(), TaskSubject: t.subject, TaskDescription: t.description,
		Model: t.model, Spec: &events.AgentSpec{Role: t.role},
	}
	sessionModel := s.model
	s.mu.Unlock()

	verdict := s.Consult(ctx, started)
	m, err := s.findModel(started.Model, sessionModel)
	started.Spec.Role = cmp.Or(verdict.Role, started.Spec.Role)
	if started.Model != "" {
		started.Spec.Model = m.Name
	}
	started.Model = m.Name

	s.mu.Lock()
	defer s.mu.Unlock()
	t.record(started)
	if verdict.Decision == events.Deny {
		return nil, refusal(verdict)
	}
	if err == nil {
		t.takeInbox(withText(prompt, verdict.Context))
	}
	return verdict.End, err
}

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

// asError gives any error the shape that crosses the bus.
func asError(err error) *events.Error {
	if known, ok := errors.AsType[*events.Error](err); ok {
		return known
	}
	return &events.Error{Message: err.Error()}
}

// A clock is a time limit that can be paused. A nil clock never rings.
type clock struct {
	timer *time.Timer
	due   time.Time
}

func startClock(limit time.Duration, ring func()) *clock {
	return &clock{time.AfterFunc(limit, ring), time.Now().Add(limit)}
}

func (c *clock) pause() (resume func()) {
	if c == nil || !c.timer.Stop() {
		return func() {}
	}
	left := time.Until(c.due)
	return func() {
		c.due = time.Now().Add(left)
		c.timer.Reset(left)
	}
}
