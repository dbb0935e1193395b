package agent

import (
	"cmp"
	"slices"

	"github.com/verboo-kernel/verboo/events"
)

// apply is the one place where an event changes an agent, live or in a replay.
func (a *Agent) apply(e *events.Event) {
	if a.history != nil {
		a.history.Apply(e)
	}
	if len(e.Delivers) > 0 {
		a.inbox = slices.DeleteFunc(a.inbox, func(m *events.Event) bool { return slices.Contains(e.Delivers, m.Key) })
		for _, key := range e.Delivers {
			a.keys[key] = true
		}
	}
	if e.Key != "" && e.Name != events.Acknowledged && e.Name != events.ModeChanged {
		a.keys[e.Key] = true
	}
	switch e.Name {
	case events.SessionStart, events.SettingChanged:
		a.s.model, a.window = cmp.Or(e.Model, a.s.model), cmp.Or(e.ContextWindow, a.window)
	case events.AgentSpawned:
		path := a.base.TranscriptPath
		a.base, a.key, a.spawned = e.Scope, e.Key, e.Time
		a.base.TranscriptPath = path
		if e.Spec != nil {
			a.spec = *e.Spec
		}
		a.applyStart(e)
	case events.TaskStarted:
		a.applyStart(e)
	case events.TaskStopped:
		if a.task != nil {
			a.task.stopped = true
		}
	case events.TaskCompleted:
		if a.task == nil || a.task.scope.TaskID != e.TaskID {
			a.applyStart(e) // its start was lost to damage
		}
		a.task.ending, a.task.completed = true, e
	case events.MessageQueued:
		if e.Message != nil {
			a.inbox = append(a.inbox, e)
		}
	case events.PromptSet:
		a.takenIn = e.Scope
	case events.ModelReplied:
		a.applyReply(e)
	case events.ModelFailed:
		if e.AssumedWindow > 0 {
			a.s.windows[assumption{e.Model, e.AssumedWindow}] = e.ContextWindow
		}
	case events.ModeChanged:
		name := e.Key
		if e.Mode != nil {
			name = e.Mode.Name
		}
		a.modes = slices.DeleteFunc(a.modes, func(m events.Mode) bool { return m.Name == name })
		a.prepared = nil
		if e.Mode != nil {
			a.modes = append(a.modes, *e.Mode)
		}
	}
}

func (a *Agent) applyStart(e *events.Event) {
	if a.task == nil || a.task.scope.TaskID != e.TaskID {
		a.task = &task{Agent: a, started: e.Time, cancel: func(error) {}}
	}
	t := a.task
	t.scope, t.subject, t.description, a.prepared = e.Scope, e.TaskSubject, e.TaskDescription, nil
	if e.Spec != nil {
		t.role, t.model = e.Spec.Role, e.Spec.Model
	}
}

func (a *Agent) applyReply(e *events.Event) {
	a.usage = a.usage.Plus(e.Usage)
	if e.Purpose == "" {
		a.tokens, a.window = e.ContextTokens, e.ContextWindow
	}
	if t := a.task; t != nil && t.completed == nil {
		t.spent = t.spent.Plus(e.Usage)
		if e.Message != nil {
			t.turns++
			t.said = cmp.Or(e.Message.Text(), t.said)
		}
	}
}
