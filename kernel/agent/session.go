// Package agent runs sessions: the loop of each agent, and the tree that they form.
//
// An agent's state is a function of its journal: whatever changes it is recorded
// as an event and then applied, so a resume only applies the events again. One
// mutex guards a session, and is never held across a call to a model or a plugin.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/kernel/bus"
	"github.com/verboo-kernel/verboo/kernel/gate"
	"github.com/verboo-kernel/verboo/kernel/host"
	"github.com/verboo-kernel/verboo/kernel/journal"
	"github.com/verboo-kernel/verboo/kernel/mask"
	"github.com/verboo-kernel/verboo/kernel/model"
)

// A Runtime is what the sessions of one kernel share.
type Runtime struct {
	Store  journal.Store
	Bus    *bus.Bus
	Conn   *nats.Conn
	Host   *host.Host
	Gate   *gate.Gate
	Models *model.Client
	Mask   *mask.Mask
	// Observe sees each event as it is published, and must not block.
	Observe func(*events.Event)
	Notice  func(text string)
}

// An assumption is the window that a model is said to have. What an overflow
// taught holds until the user says otherwise.
type assumption struct {
	model  string
	window int
}

// A Session is a tree of agents, whose journals it alone may write.
type Session struct {
	*Runtime
	id     string
	opened events.OpenRequest
	unlock func()

	mu          sync.Mutex
	changed     sync.Cond // broadcast when something that until may wait for has happened
	agents      []*Agent  // oldest first
	model       string
	mode        events.PermissionMode
	windows     map[assumption]int // learnt from overflows
	owed        int                // deliveries to durable subscribers that are under way
	attachments int                // counts the front ends that have attached
	debts       []debt             // found by a replay
	closed      bool
}

// Open starts the session that r names, or resumes it.
func Open(rt *Runtime, r events.OpenRequest) (_ *Session, err error) {
	s := &Session{
		Runtime: rt, id: r.SessionID, opened: r, windows: map[assumption]int{},
		mode: cmp.Or(r.PermissionMode, rt.Gate.Policy().Mode, events.ModeDefault),
	}
	s.changed.L = &s.mu
	var chosen events.Model
	if r.Model != "" || !r.Resume {
		// Commands work without a model, and the user may yet choose one.
		if chosen, err = s.Models.Resolve(r.Model); err != nil && r.Model != "" {
			return nil, err
		}
	}
	if s.unlock, err = s.Store.Lock(s.id); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.release()
		}
	}()
	main := s.newAgent(events.MainAgent)
	start := &events.Event{Name: events.SessionStart, Source: s.source()}
	if r.Resume {
		if err := s.replay(); err != nil {
			return nil, err
		}
	} else if info, err := os.Stat(main.journal.Path()); err == nil && info.Size() > 0 {
		return nil, events.Errorf(events.CodeInvalid, "session %s exists: use --resume to go on with it", s.id)
	}
	if chosen.Name == "" && r.Resume {
		chosen, _ = s.findModel(s.model, "") // Submit reports it
	}
	s.model, start.Model = chosen.Name, chosen.Name
	main.base.Cwd, main.base.Options = r.Cwd, r.Options

	s.mu.Lock()
	main.record(start)
	s.mu.Unlock()
	return s, main.journal.Err()
}

// Begin follows Open once plugins' requests can find the session. It asks the
// SessionStart guards, and takes up what a crash left unfinished. It fails if a
// guard finds the settings invalid.
func (s *Session) Begin(ctx context.Context) error {
	main := s.Main()
	start := events.Event{Name: events.SessionStart, Source: s.source(), Model: s.model, Scope: main.Scope()}
	verdict := s.Consult(ctx, &start)
	ends := s.cutOff(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.opened.Resume {
		s.mend(ends)
	}
	if verdict.Context != "" {
		main.queue(newID(), string(events.SessionStart), events.UserText(verdict.Context))
	}
	if verdict.Decision == events.Deny && verdict.Code == events.CodeInvalid {
		return refusal(verdict)
	}
	return nil
}

// Attach notes a new front end, to which open questions are put again.
func (s *Session) Attach() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attachments++
}

// Main returns the agent that the session started with.
func (s *Session) Main() *Agent {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.agents[0]
}

// Agent returns the agent with an id; "" is the main one.
func (s *Session) Agent(id string) (*Agent, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.find(cmp.Or(id, events.MainAgent)); a != nil {
		return a, nil
	}
	return nil, events.Errorf(events.CodeNotFound, "this session has no agent %q", id)
}

func (s *Session) find(id string) *Agent {
	if i := slices.IndexFunc(s.agents, func(a *Agent) bool { return a.base.AgentID == id }); i >= 0 {
		return s.agents[i]
	}
	return nil
}

// List describes every agent of the session, oldest first.
func (a *Agent) List(context.Context, events.Ref) ([]events.Agent, error) {
	s := a.s
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make([]events.Agent, len(s.agents))
	for i, a := range s.agents {
		all[i] = a.state()
	}
	return all, nil
}

// CheckMode refuses a permission mode that does not exist. Empty is no choice.
func CheckMode(mode events.PermissionMode) error {
	if mode != "" && !slices.Contains(events.PermissionModes, mode) {
		return events.Errorf(events.CodeInvalid, "there is no permission mode %q", mode)
	}
	return nil
}

// Set changes the model or the permission mode, from the next step on.
func (a *Agent) Set(_ context.Context, r events.SetRequest) (events.Agent, error) {
	s := a.s
	if err := CheckMode(r.PermissionMode); err != nil {
		return events.Agent{}, err
	}
	change := &events.Event{Name: events.SettingChanged}
	if r.Model != "" {
		m, err := s.Models.Resolve(r.Model)
		if err != nil {
			return events.Agent{}, err
		}
		change.Model, change.ContextWindow = m.Name, m.ContextWindow
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	change.ContextWindow = cmp.Or(s.windows[assumption{change.Model, change.ContextWindow}], change.ContextWindow)
	s.mode = cmp.Or(r.PermissionMode, s.mode)
	for _, a := range s.agents {
		a.prepared = nil
	}
	s.agents[0].record(change)
	return s.agents[0].state(), nil
}

// Close waits for the session's tasks and durable subscribers, and ends it. If
// ctx ends first, the session stays open.
func (s *Session) Close(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	quiet := func() bool { return s.owed == 0 && !slices.ContainsFunc(s.agents, (*Agent).busy) }
	if err := s.until(ctx, quiet); err != nil || s.closed {
		return err
	}
	s.closed = true
	main := s.agents[0]
	end := &events.Event{Name: events.SessionEnd, Reason: "exit", Scope: main.scope()}
	s.mu.Unlock()
	s.Consult(ctx, end)
	s.mu.Lock()
	main.record(end)
	_ = s.until(ctx, quiet) // what is still owed is delivered on resume
	var failures []error
	for _, a := range s.agents {
		failures = append(failures, a.journal.Err())
	}
	s.release()
	return errors.Join(failures...)
}

func (s *Session) release() {
	for _, a := range s.agents {
		a.journal.Close()
	}
	s.unlock()
	s.unlock = nil
}

// until waits, with the mutex held on entry and return, for a condition.
func (s *Session) until(ctx context.Context, met func() bool) error {
	if met() {
		return nil
	}
	defer context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.changed.Broadcast()
	})()
	for !met() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		s.changed.Wait()
	}
	return nil
}

// findModel falls back, with a notice, on the model that the session has.
func (s *Session) findModel(name, sessionModel string) (events.Model, error) {
	m, err := s.Models.Find(cmp.Or(name, sessionModel), sessionModel)
	if err == nil || name == "" || name == sessionModel {
		return m, err
	}
	m, none := s.Models.Resolve(sessionModel)
	if none == nil {
		s.Notice(fmt.Sprintf("%v; %s serves instead", err, m.Name))
	}
	return m, none
}

// source says how the session came to be opened.
func (s *Session) source() string {
	switch {
	case s.opened.Resume:
		return "resume"
	case s.opened.Clear:
		return "clear"
	}
	return "startup"
}
