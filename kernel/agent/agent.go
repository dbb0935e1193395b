package agent

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/kernel/history"
	"github.com/verboo-kernel/verboo/kernel/host"
	"github.com/verboo-kernel/verboo/kernel/journal"
)

// An Agent is a conversation with a journal of its own. Its exported methods
// take the session's mutex; the others expect it, unless they take a context.
type Agent struct {
	s       *Session
	journal *journal.Journal
	base    events.Scope // between tasks
	spec    events.AgentSpec
	key     string // of the request that spawned it
	spawned time.Time

	workers, standIns []*Agent
	task              *task // the latest
	modes             []events.Mode
	inbox             []*events.Event // of MessageQueued
	unheard           *events.Event   // a prompt that a crash kept from the history
	keys              map[string]bool
	usage             events.Usage
	holds             int // deliveries that it must wait for
	tokens, window    int // of its context, as of the last reply

	// An idle worker drops these, so that memory follows the work in hand.
	history      *history.History
	conversation events.Conversation
	talksTo      string

	prepared *host.Offers // that the system prompt was made from; nil if it is due again
	takenIn  events.Scope // where its contexts were taken
}

func (s *Session) newAgent(id string) *Agent {
	path := s.Store.Path(s.id, id)
	a := &Agent{
		s: s, journal: journal.New(path), history: history.New(), keys: map[string]bool{},
		base: events.Scope{Ref: events.Ref{SessionID: s.id, AgentID: id}, TranscriptPath: path},
	}
	s.agents = append(s.agents, a)
	return a
}

func (a *Agent) isMain() bool { return a.base.AgentID == events.MainAgent }

// busy reports whether the agent has a task that has not settled.
func (a *Agent) busy() bool { return a.task != nil && a.task.result == nil }

// inTask reports whether the latest task's folder and role apply. The main agent
// leaves them behind, since the user may go on to something else.
func (a *Agent) inTask() bool { return a.busy() || a.task != nil && !a.isMain() }

// Scope says on whose behalf the agent acts now.
func (a *Agent) Scope() events.Scope {
	a.s.mu.Lock()
	defer a.s.mu.Unlock()
	return a.scope()
}

func (a *Agent) scope() events.Scope {
	scope := a.base
	if a.inTask() {
		scope = a.task.scope
	} else if a.task != nil {
		scope.TaskID, scope.RootTaskID = a.task.scope.TaskID, a.task.scope.RootTaskID
	}
	scope.PermissionMode, scope.Interactive, scope.Modes = a.s.mode, a.s.opened.Interactive, nil
	for _, m := range a.allModes() {
		scope.Modes = append(scope.Modes, m.Name)
	}
	return scope
}

func (a *Agent) allModes() []events.Mode { return slices.Concat(a.spec.Bounds, a.modes) }

func (a *Agent) role() events.Role {
	if a.inTask() && a.task.role != nil {
		return *a.task.role
	}
	return events.Role{}
}

func (a *Agent) modelName() string {
	if a.inTask() {
		return cmp.Or(a.task.model, a.s.model)
	}
	return a.s.model
}

// State describes the agent.
func (a *Agent) State() events.Agent {
	a.s.mu.Lock()
	defer a.s.mu.Unlock()
	return a.state()
}

func (a *Agent) state() events.Agent {
	state := events.Agent{
		Scope: a.scope(), Model: a.modelName(), Running: a.busy(), Usage: a.usage,
		ContextTokens: a.tokens, ContextWindow: a.window,
	}
	if a.history != nil {
		state.ContextTokens = a.history.Tokens()
	}
	if t := a.task; t != nil {
		state.Subject, state.Description, state.Started, state.Result = t.subject, t.description, t.started, t.result
		state.Stopped = t.stopped
		if t.result != nil {
			state.Report = t.report()
		}
	}
	return state
}

// view returns the history, which it reads from the journal if need be.
func (a *Agent) view() *history.History {
	replay := func(visit func(*events.Event)) error {
		_, err := journal.Read(a.journal.Path(), 0, func(e *events.Event) bool { visit(e); return true })
		return err
	}
	var err, failed error
	if a.history == nil {
		a.history = history.New()
		err = replay(a.history.Apply)
	}
	if a.history, failed = a.history.Rebuilt(replay); cmp.Or(err, failed) != nil {
		a.s.Notice("part of a history could not be read: " + cmp.Or(err, failed).Error())
	}
	return a.history
}

// rest frees what an idle worker can get back from its journal.
func (a *Agent) rest() {
	if !a.isMain() && !a.busy() && a.journal.Err() == nil {
		a.history, a.conversation, a.talksTo, a.prepared = nil, nil, "", nil
		a.journal.Close()
	}
}

// SetMode enters or leaves a mode.
func (a *Agent) SetMode(_ context.Context, r events.ModeRequest) (events.None, error) {
	if r.Mode.Name == "" {
		return events.None{}, events.Errorf(events.CodeInvalid, "a mode needs a name")
	}
	a.s.mu.Lock()
	defer a.s.mu.Unlock()
	if !r.Leave {
		a.record(&events.Event{Name: events.ModeChanged, Mode: &r.Mode})
	} else if slices.ContainsFunc(a.modes, func(m events.Mode) bool { return m.Name == r.Mode.Name }) {
		a.record(&events.Event{Name: events.ModeChanged, Key: r.Mode.Name})
	}
	return events.None{}, nil
}
