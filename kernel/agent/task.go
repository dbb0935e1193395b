package agent

import (
	"cmp"
	"context"
	"errors"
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
	t.scope.RootTaskID = cmp.Or(root, t.scope.TaskID)
	t.scope.AddOptions(work.Options)
	if t.role != nil {
		t.scope.AgentType = cmp.Or(t.role.Name, t.scope.AgentType)
	}
	a.task = t
	return t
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

// asError gives any error the shape that crosses the bus.
func asError(err error) *events.Error {
	if known, ok := errors.AsType[*events.Error](err); ok {
		return known
	}
	return &events.Error{Message: err.Error()}
}
