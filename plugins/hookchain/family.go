package hookchain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/rules/chain"
)

// A fallback's options tie it to its chain. The kernel stores them, and hands
// them down to the next fallback.
const (
	// chainOption is the id of the event that began the chain.
	chainOption = "chain"
	// triggerOption is the id of the event that started this fallback.
	triggerOption = "chain_trigger"
	// nestedOption is set while an earlier fallback waits for this one, whose
	// end is therefore not the chain's.
	nestedOption = "chain_nested"
	// waitsOption is set if the chain began in the middle of a task.
	waitsOption = "chain_waits"
)

// A family is the agents of an event's session, as they relate to its chain.
type family struct {
	event  *events.Event
	agents []events.Agent
	// origin is the agent whose work it was at first, and fallbacks are those that
	// have taken it up, oldest first, apart from any that the event started.
	origin    events.Agent
	fallbacks []events.Agent
}

func familyOf(e *events.Event, agents []events.Agent) *family {
	f := &family{event: e, agents: agents}
	origin := e.AgentID
	for _, a := range agents {
		if f.isEarlierFallback(a) && a.Options[chainOption] == e.Options[chainOption] {
			f.fallbacks = append(f.fallbacks, a)
			origin = f.fallbacks[0].StandsFor
		}
	}
	if i := slices.IndexFunc(agents, func(a events.Agent) bool { return a.AgentID == origin }); i >= 0 {
		f.origin = agents[i]
	}
	return f
}

func (f *family) isEarlierFallback(a events.Agent) bool {
	trigger := a.Options[triggerOption]
	return trigger != "" && trigger != f.event.ID
}

// attempts returns the origin and its fallbacks.
func (f *family) attempts() []events.Agent { return append([]events.Agent{f.origin}, f.fallbacks...) }

func (f *family) situation() (s chain.Situation) {
	e := f.event
	for _, a := range f.agents {
		stopped := a.Stopped || a.Result != nil && a.Result.Outcome == events.Cancelled
		if stopped && (a.TaskID == e.TaskID || a.TaskID == e.RootTaskID) {
			s.Cancelled = true
		}
		if f.isEarlierFallback(a) && a.RootTaskID == e.RootTaskID {
			s.Fallbacks++
			// Calls that ran side by side may fail one after the other.
			s.Recovering = s.Recovering || a.Running && a.StandsFor == e.AgentID && e.Name != events.TaskCompleted
		}
	}
	return s
}

// aboutOrigin returns the event with the original task's subject and prompt, so
// that a fallback's failure is told, and de-duplicated, as that task's.
func (f *family) aboutOrigin() *events.Event {
	e := *f.event
	if len(f.fallbacks) > 0 || e.TaskSubject == "" {
		e.TaskSubject, e.TaskDescription = f.origin.Subject, f.origin.Description
	}
	e.TaskDescription = cmp.Or(e.TaskDescription, f.origin.Description)
	return &e
}

// nextOptions returns the options of a fallback that the event starts.
func (f *family) nextOptions() map[string]string {
	e := f.event
	options := map[string]string{chainOption: cmp.Or(e.Options[chainOption], e.ID), triggerOption: e.ID}
	switch {
	case e.Name == events.TaskCompleted:
	case len(f.fallbacks) > 0:
		options[nestedOption] = "true"
	default:
		options[waitsOption] = "true"
	}
	return options
}

// originWaits reports whether an agent goes on with the task once a fallback has reported.
func (f *family) originWaits() bool {
	e := f.event
	return e.Name != events.TaskCompleted || e.Options[waitsOption] != "" || e.Options[nestedOption] != ""
}

func (f *family) nextID() string {
	for n := 1; ; n++ {
		id := fmt.Sprintf("fallback-%d", n)
		if !slices.ContainsFunc(f.agents, func(a events.Agent) bool { return a.AgentID == id }) {
			return id
		}
	}
}

// endsChain reports whether e is the end of a fallback that no other waits for.
func endsChain(e *events.Event) bool {
	return e.Name == events.TaskCompleted && e.Options[chainOption] != "" && e.Options[nestedOption] == ""
}

// withWorkers returns an agent and all that worked for it on its latest task.
func (f *family) withWorkers(agent events.Agent) []events.Agent {
	team := []events.Agent{agent}
	for _, a := range f.agents {
		if a.ParentID == agent.AgentID && a.ParentID != "" && a.RootTaskID == agent.RootTaskID && a.Depth > agent.Depth {
			team = append(team, f.withWorkers(a)...)
		}
	}
	return team
}
