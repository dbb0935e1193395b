package agent

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/events"
)

// Limits on a session's tree.
const (
	maxDepth   = 3
	maxRunning = 32
	// maxSpawned is for one task of the user's, at all depths together.
	maxSpawned = 500
)

// Spawn starts a worker of the agent, or a stand-in for it.
func (a *Agent) Spawn(_ context.Context, r events.SpawnRequest) (events.Agent, error) {
	s := a.s
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.agents, func(b *Agent) bool { return r.Key != "" && b.key == r.Key }); i >= 0 {
		return s.agents[i].state(), nil
	}
	for r.ID == "" {
		if id := "agent-" + newID()[:6]; s.find(id) == nil {
			r.ID = id
		}
	}
	if err := a.maySpawn(r); err != nil {
		return events.Agent{}, err
	}
	scope, spec := a.forWorker(r)
	if r.StandIn {
		scope, spec = a.forStandIn(r)
	}
	child := s.newAgent(r.ID)
	scope.Ref, scope.TranscriptPath = child.base.Ref, child.base.TranscriptPath
	child.base, child.spec = scope, spec
	t := child.newTask(r.Task, a.scope().RootTaskID)
	child.record(&events.Event{
		Name: events.AgentSpawned, Key: r.Key, ToolUseID: r.ToolUseID, Spec: &spec, TaskSubject: t.subject, TaskDescription: t.description,
	})
	if err := child.journal.Err(); err != nil { // a resume would not know of it
		s.agents = s.agents[:len(s.agents)-1]
		child.journal.Close()
		_ = os.Remove(child.journal.Path()) // if it was made at all
		return events.Agent{}, events.Errorf(events.CodeUnavailable, "%v", err)
	}
	s.link(child)
	if r.StandIn && !a.busy() { // a late stand-in reopens the task
		a.task.result = nil
		go a.task.settleWhenFree(context.Background())
	}
	t.start(promptOf(r.Task))
	return child.state(), nil
}

func (a *Agent) maySpawn(r events.SpawnRequest) error {
	switch {
	case !events.IsName(r.ID):
		return events.Errorf(events.CodeInvalid, "an agent's id must be up to 64 letters, digits, - and _, not %q", r.ID)
	case a.s.find(r.ID) != nil:
		return events.Errorf(events.CodeConflict, "this session already has an agent %s", r.ID)
	case strings.TrimSpace(r.Prompt) == "":
		return events.Errorf(events.CodeInvalid, "the prompt is empty")
	case !r.StandIn && a.base.Depth >= maxDepth:
		return events.Errorf(events.CodeLimit, "workers may be nested only %d deep: do this yourself", maxDepth)
	case !r.StandIn && a.s.spawnedFor(a.scope().RootTaskID) >= maxSpawned:
		return events.Errorf(events.CodeLimit, "%d workers were started for the user's request, which is the limit: do the rest yourself", maxSpawned)
	case !r.StandIn:
		return a.s.admit(a)
	case a.task == nil:
		return events.Errorf(events.CodeInvalid, "%s has no task to stand in for", a.base.AgentID)
	case a.task.stopped:
		return events.Errorf(events.CodeCancelled, "the task was stopped")
	}
	return a.s.admit(a.s.find(a.base.ParentID))
}

func (s *Session) spawnedFor(rootTask string) (n int) {
	for _, a := range s.agents[1:] {
		if a.base.RootTaskID == rootTask {
			n++
		}
	}
	return n
}

// admit decides whether one more task may run, for parent if that is not nil.
func (s *Session) admit(parent *Agent) error {
	running := 0
	for _, a := range s.agents[1:] {
		if a.busy() {
			running++
		}
	}
	switch {
	case s.closed:
		return events.Errorf(events.CodeCancelled, "the session has ended")
	case parent != nil && parent.busy() && (parent.task.stopped || parent.task.ending):
		return events.Errorf(events.CodeCancelled, "the task was stopped")
	case parent != nil && running >= maxRunning:
		return events.Errorf(events.CodeLimit, "%d agents are running, which is the limit: wait for some to finish", running)
	}
	return nil
}

// forWorker passes on what restricts the agent, but not its tool list.
func (a *Agent) forWorker(r events.SpawnRequest) (events.Scope, events.AgentSpec) {
	own, role := a.scope(), a.role()
	spec := events.AgentSpec{Role: r.Role, Model: r.Model, Deny: a.spec.Deny}
	modes := a.allModes()
	for _, role := range append(slices.Clip(a.spec.Within), role) {
		spec.Deny = slices.Concat(spec.Deny, role.Deny)
		modes = append(modes, events.Mode{Name: role.Name, Limits: role.Limits})
	}
	for _, m := range modes {
		if m.ReadOnly {
			spec.Bounds = append(spec.Bounds, events.Mode{Name: m.Name, Limits: events.Limits{ReadOnly: true, Writable: m.Writable}})
		}
	}
	return events.Scope{
		AgentType: r.Type, ParentID: own.AgentID, Depth: own.Depth + 1, ChainDepth: own.ChainDepth, Cwd: own.Cwd, Options: r.Options,
	}, spec
}

// forStandIn passes on all that restricts the agent's latest task.
func (a *Agent) forStandIn(r events.SpawnRequest) (events.Scope, events.AgentSpec) {
	t := a.task
	spec := events.AgentSpec{Role: r.Role, Model: r.Model, Bounds: a.allModes(), Deny: a.spec.Deny, Within: a.spec.Within}
	if t.role != nil {
		spec.Within = append(slices.Clip(spec.Within), *t.role)
	}
	if r.Type == "" && r.Role == nil {
		r.Type, spec.Role, spec.Model = t.scope.AgentType, t.role, cmp.Or(r.Model, t.model)
	}
	if t.completed != nil {
		spec.Settles = t.scope.TaskID
	}
	scope := events.Scope{
		AgentType: r.Type, ParentID: t.scope.ParentID, Depth: t.scope.Depth, ChainDepth: t.scope.ChainDepth + 1,
		StandsFor: a.base.AgentID, Cwd: t.scope.Cwd, Options: t.scope.Options,
	}
	scope.AddOptions(r.Options)
	return scope, spec
}

func (s *Session) link(a *Agent) {
	if origin := s.find(a.base.StandsFor); origin != nil {
		origin.standIns = append(origin.standIns, a)
	}
	if parent := s.find(a.base.ParentID); parent != nil {
		parent.workers = append(parent.workers, a)
	}
}

// root returns the root task that a new task of the agent serves, or "" if it is one.
func (a *Agent) root() string {
	if a.isMain() {
		return ""
	}
	return a.s.agents[0].scope().RootTaskID
}

// Wait returns when the agent's task has settled, or the time is up.
func (a *Agent) Wait(ctx context.Context, r events.WaitRequest) (events.Agent, error) {
	waiting := ctx
	if r.TimeoutMs > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, time.Duration(r.TimeoutMs)*time.Millisecond)
		defer cancel()
	}
	a.s.mu.Lock()
	defer a.s.mu.Unlock()
	t := a.task
	_ = a.s.until(waiting, func() bool { return t == nil || t.result != nil }) // running out of time is no error
	return a.state(), context.Cause(ctx)
}

// Stop cancels the agent's task, stand-ins and descendants, and waits for them.
func (a *Agent) Stop(ctx context.Context, r events.StopRequest) (events.None, error) {
	a.s.mu.Lock()
	defer a.s.mu.Unlock()
	var withdrawn []string
	for _, queued := range a.inbox {
		if r.Withdraw && queued.Source == events.FromUser {
			withdrawn = append(withdrawn, queued.Key)
		}
	}
	stopped := a.stop(cmp.Or(r.Reason, "the task was stopped"), withdrawn...)
	return events.None{}, a.s.until(ctx, func() bool {
		return !slices.ContainsFunc(stopped, func(t *task) bool { return t.result == nil })
	})
}

// stop bars spawns in the whole subtree at once, since the mutex is held throughout.
func (a *Agent) stop(reason string, withdrawn ...string) (stopped []*task) {
	if t := a.task; a.busy() {
		if !t.stopped {
			a.record(&events.Event{Name: events.TaskStopped, Reason: reason, Delivers: withdrawn})
			t.cancel(events.Errorf(events.CodeCancelled, "%s", reason))
		}
		stopped = append(stopped, t)
	}
	for _, b := range slices.Concat(a.standIns, a.workers) {
		if b.busy() || b.running() > 0 {
			stopped = append(stopped, b.stop(reason)...)
		}
	}
	return stopped
}
