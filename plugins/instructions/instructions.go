// Package instructions gives the model the user's instruction files, AGENTS.md
// and CLAUDE.md, and a few facts about where it works.
package instructions

import (
	"context"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/internal/peragent"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	heading = "Follow these instruction files. Where they differ, the later one wins.\n"

	// The files may fill a quarter of the window, which is about a byte for each of its tokens.
	// defaultRoom is for when the window is not known.
	defaultRoom = 100_000
)

// An agent is what the plugin knows of one.
type agent struct {
	mu   sync.Mutex
	date string
	room int
	// given is what the agent's context holds. It is nil when only the system
	// prompt's files are sure to be there.
	given *given
	// folders are the latest whose files came with a read, once recalled from the journal.
	folders  []string
	recalled bool
}

type plugin struct{ agents peragent.Store[agent] }

// New returns the plugin.
func New() *sdk.Plugin {
	p := &plugin{}
	return &sdk.Plugin{
		Name:        "instructions",
		Description: "Loads AGENTS.md and CLAUDE.md, and describes the environment",
		Offers: sdk.Offers{
			Contexts: []sdk.Context{
				{Context: events.Context{Name: "instructions"}, Take: p.instructions},
				{Context: events.Context{Name: "environment"}, Take: p.environment},
				{Context: events.Context{Name: "nested instructions", Recap: true}, Take: p.recap},
			},
			Guards: []sdk.Guard{{
				Guard: events.Guard{Events: []events.Name{events.PostToolUse}, Filter: `tool_name == "Read" && plugin == ""`},
				Judge: p.afterRead,
			}},
			Subscriptions: []sdk.Subscription{
				{Subscription: events.Subscription{Events: []events.Name{events.HistoryRewritten}, Passive: true}, Handle: p.forget},
				p.agents.Release(),
			},
		},
	}
}

func (p *plugin) instructions(ctx context.Context, host *sdk.Host, call events.ContextCall) (string, error) {
	a := p.agents.Of(call.Ref)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.room, a.given = call.ContextWindow, newGiven()
	l := a.loader(host, call.Scope)
	l.addStanding(ctx)
	return l.finish(ctx, heading), nil
}
