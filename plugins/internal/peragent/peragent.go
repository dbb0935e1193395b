// Package peragent keeps a plugin's state for each agent, and lets go of it when
// the agent is done. A worker may be given a new task and a session may be
// resumed, so the state must be something that the plugin can rebuild.
package peragent

import (
	"context"
	"maps"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// A Store holds one T for each agent. The zero value is ready to use.
type Store[T any] struct {
	mu     sync.Mutex
	states map[events.Ref]*T
}

// Of returns the agent's state, which starts as the zero value.
func (s *Store[T]) Of(agent events.Ref) *T {
	if agent.AgentID == "" {
		agent.AgentID = events.MainAgent
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.states == nil {
		s.states = map[events.Ref]*T{}
	}
	if s.states[agent] == nil {
		s.states[agent] = new(T)
	}
	return s.states[agent]
}

// Release is the subscription that drops the state of a worker whose task has
// ended, and that of all agents of a session that has ended.
func (s *Store[T]) Release() sdk.Subscription {
	return sdk.Subscription{
		Subscription: events.Subscription{Events: []events.Name{events.TaskCompleted, events.SessionEnd}, Passive: true},
		Handle: func(_ context.Context, _ *sdk.Host, e *events.Event) error {
			s.mu.Lock()
			defer s.mu.Unlock()
			if e.Name == events.SessionEnd {
				maps.DeleteFunc(s.states, func(agent events.Ref, _ *T) bool { return agent.SessionID == e.SessionID })
			} else if e.AgentID != events.MainAgent {
				delete(s.states, e.Ref)
			}
			return nil
		},
	}
}
