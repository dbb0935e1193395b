package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/kernel/host"
	"github.com/verboo-kernel/verboo/kernel/mask"
)

func newID() string { return strings.ToLower(rand.Text()[:20]) }

func stamp(e *events.Event) {
	e.Time = time.Now().UTC()
	if e.ID == "" {
		e.ID = newID()
	}
}

func millis(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// record stores e, applies it and then announces it. e must not change afterwards.
// A journal that fails keeps the event in memory, and stops the agent's next step.
func (a *Agent) record(e *events.Event) {
	s := a.s
	if s.unlock == nil {
		return // the session has ended, and another process may own the journal
	}
	stamp(e)
	if e.SessionID == "" {
		e.Scope = a.scope()
	}
	route := s.Host.Route(e)
	e.OwedTo = route.Durable
	line, err := mask.Encode(s.Mask, e)
	if err != nil {
		s.Notice("a " + string(e.Name) + " event could not be recorded: " + err.Error())
		return
	}
	a.journal.Append(e, line)
	if e.Name == events.AgentSpawned && a.journal.Err() != nil {
		return // Spawn takes the agent back
	}
	a.apply(e)
	s.publish(e, line)
	a.deliver(route, e)
	a.rest()
}

// note is record for callers that do not hold the mutex.
func (a *Agent) note(e *events.Event) {
	a.s.mu.Lock()
	defer a.s.mu.Unlock()
	a.record(e)
}

func (rt *Runtime) publish(e *events.Event, line []byte) {
	rt.Observe(e)
	if subject := events.EventSubject(cmp.Or(e.SessionID, events.KernelSession), e.Name); rt.Bus.Heard(subject) {
		_ = rt.Conn.Publish(subject, line) // the bus delivers at most once; the journal has it
	}
}

// Announce publishes an event that is not recorded.
func (rt *Runtime) Announce(e *events.Event) {
	stamp(e)
	if line, err := mask.Encode(rt.Mask, e); err == nil {
		rt.publish(e, line)
		rt.Host.Deliver(rt.Host.Route(e), e, func(string, bool) {})
	}
}

func (a *Agent) deliver(route host.Route, e *events.Event) {
	s := a.s
	s.owed += len(route.Durable)
	if route.Holds {
		a.holds += len(route.Durable)
	}
	s.Host.Deliver(route, e, func(plugin string, handled bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if handled {
			a.record(&events.Event{Name: events.Acknowledged, Key: e.ID, Plugin: plugin})
		}
		s.owed--
		if route.Holds {
			a.holds--
		}
		s.changed.Broadcast()
	})
}

// Consult asks the guards of e.
func (rt *Runtime) Consult(ctx context.Context, e *events.Event) events.Verdict {
	stamp(e)
	return rt.Host.Consult(ctx, e)
}

// Record appends a plugin's own event, unless its key was recorded before.
func (a *Agent) Record(ctx context.Context, e events.Event) (events.None, error) {
	spending := e.Name == events.ModelReplied && e.Key != "" && e.Purpose != "" && e.Message == nil
	if !events.IsName(string(e.Name)) || slices.Contains(events.Reserved, e.Name) && !spending {
		return events.None{}, events.Errorf(events.CodeInvalid, "a plugin cannot record an event named %q", e.Name)
	}
	a.s.mu.Lock()
	defer a.s.mu.Unlock()
	if a.keys[e.Key] {
		return events.None{}, nil
	}
	scope := a.scope()
	if e.TaskID != "" {
		scope.TaskID, scope.RootTaskID = e.TaskID, cmp.Or(e.RootTaskID, scope.RootTaskID)
	}
	e.ID, e.Scope, e.Plugin = "", scope, wire.Addressee(ctx)
	a.record(&e)
	return events.None{}, a.journal.Err()
}
