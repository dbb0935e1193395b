package agent

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/kernel/history"
	"github.com/verboo-kernel/verboo/kernel/host"
	"github.com/verboo-kernel/verboo/kernel/journal"
)

// A debt is an event that durable subscribers have not acknowledged.
type debt struct {
	agent *Agent
	event *events.Event
}

// replay rebuilds the tree from its journals.
func (s *Session) replay() error {
	workers, err := s.Store.Workers(s.id)
	if err != nil {
		return err
	}
	for _, id := range workers {
		s.newAgent(id).history = nil
	}
	for _, a := range s.agents {
		if err := a.replay(); err != nil {
			return err
		}
	}
	// A worker whose first line was lost has no place in the tree.
	s.agents = slices.DeleteFunc(s.agents, func(a *Agent) bool { return !a.isMain() && a.spawned.IsZero() })
	slices.SortStableFunc(s.agents, func(a, b *Agent) int { return a.spawned.Compare(b.spawned) })
	for _, a := range s.agents {
		s.link(a)
	}
	return nil
}

func (a *Agent) replay() error {
	owed := map[string]*events.Event{}
	var mode events.PermissionMode
	setAside, err := journal.Recover(a.journal.Path(), func(e *events.Event) {
		a.apply(e)
		a.trackPrompt(e)
		mode = cmp.Or(e.PermissionMode, mode)
		if len(e.OwedTo) > 0 {
			owed[e.ID] = e
		}
		if paid := owed[e.Key]; e.Name == events.Acknowledged && paid != nil {
			if paid.OwedTo = slices.DeleteFunc(paid.OwedTo, func(p string) bool { return p == e.Plugin }); len(paid.OwedTo) == 0 {
				delete(owed, e.Key)
			}
		}
	})
	// Only the user ends plan mode. A mode that allows more must be chosen again.
	if a.isMain() && mode == events.ModePlan {
		a.s.mode = cmp.Or(a.s.opened.PermissionMode, mode)
	}
	if setAside != "" {
		a.s.Notice(fmt.Sprintf("part of the session's journal was damaged; the rest is kept, and the damaged bytes are in %s", setAside))
	}
	for _, e := range slices.SortedFunc(maps.Values(owed), func(e, f *events.Event) int { return e.Time.Compare(f.Time) }) {
		a.s.debts = append(a.s.debts, debt{a, e})
	}
	return err
}

// cutOff returns the end of each task that a crash left open. Guards add to a
// worker's report as they would have, since its parent has to go by that.
func (s *Session) cutOff(ctx context.Context) map[*task]*events.Event {
	ends := map[*task]*events.Event{}
	s.mu.Lock()
	for _, a := range s.agents {
		a.restorePrompt()
		if t := a.task; s.opened.Resume && t != nil && t.completed == nil {
			end := events.Ending{Outcome: events.Unknown, Code: events.CodeInterrupted, Text: "verboo ended while this task was running"}
			if t.stopped {
				end = events.Ending{Outcome: events.Cancelled, Code: events.CodeCancelled, Text: "the task was stopped"}
			}
			ends[t] = t.completion(end)
		}
	}
	s.mu.Unlock()
	for _, end := range ends {
		if end.Depth > 0 {
			addToReport(end, s.Consult(ctx, end))
		}
	}
	return ends
}

// trackPrompt follows a prompt from its record to the history. Guards run between
// the two, and may take long enough to be cut off.
func (a *Agent) trackPrompt(e *events.Event) {
	switch {
	case e.Name == events.UserPromptSubmit && e.Prompt != "", e.Name == events.AgentSpawned:
		a.unheard = e
	case e.Name == events.MessageAdded, e.Name == events.TaskStopped, e.Name == events.TaskCompleted,
		e.Name == events.MessageQueued && a.unheard != nil && e.Key == a.unheard.ID:
		a.unheard = nil
	}
}

// restorePrompt leaves an unheard prompt in the inbox, and gives it its task if
// the start of that was never recorded.
func (a *Agent) restorePrompt() {
	e := a.unheard
	if e == nil {
		return
	}
	if a.task == nil || a.task.scope.TaskID != e.TaskID {
		a.applyStart(&events.Event{Scope: e.Scope, Time: e.Time, TaskSubject: clip.Line(e.Prompt, subjectBytes), TaskDescription: e.Prompt})
	}
	a.queue(e.ID, events.FromUser, events.UserText(cmp.Or(e.Prompt, e.TaskDescription)))
	a.unheard = nil
}

// mend delivers what is owed, and closes the calls and tasks that were cut off.
// No call runs again.
func (s *Session) mend(ends map[*task]*events.Event) {
	for _, d := range s.debts {
		d.agent.deliver(host.Route{Durable: d.event.OwedTo, Holds: true}, d.event)
	}
	s.debts = nil
	for _, a := range s.agents {
		if end := ends[a.task]; end != nil && a.task.completed == nil {
			for _, call := range a.view().Open() {
				a.record(&events.Event{
					Name: events.PostToolUseFailure, ToolName: call.Name, ToolUseID: call.ID, ToolInput: call.Input,
					Outcome: events.Unknown, ErrorCode: events.CodeInterrupted, Error: history.Interrupted, ToolResponse: history.Interrupted,
				})
			}
			a.record(end)
		}
	}
	// Stand-ins are younger than those that they stand for, and settle before them.
	for _, a := range slices.Backward(s.agents) {
		if t := a.task; t != nil && t.free() {
			t.settle()
		} else if t != nil {
			go t.settleWhenFree(context.Background())
		}
	}
}
