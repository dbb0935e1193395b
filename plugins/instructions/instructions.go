// Package instructions gives the model the user's instruction files, AGENTS.md
// and CLAUDE.md, and a few facts about where it works.
package instructions

import (
	"context"
	"path/filepath"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/internal/peragent"
	"github.com/verboo-kernel/verboo/plugins/internal/workfile"
	"github.com/verboo-kernel/verboo/plugins/sdk"
	"github.com/verboo-kernel/verboo/rules/permission"
)

const (
	heading       = "Follow these instruction files. Where they differ, the later one wins.\n"
	nestedHeading = "These instruction files apply to their own folders, which hold the file that you read.\n"

	// The files may fill a quarter of the window, which is about a byte for each of its tokens.
	// defaultRoom is for when the window is not known.
	defaultRoom = 100_000
)

// An agent is what the plugin knows of one.
type agent struct {
	mu   sync.Mutex
	date string
	room int
	// given is what the agent's context holds. It is nil after a resume or a
	// rewrite, when that is only the system prompt's files.
	given *given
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

// afterRead adds the files of the folders between the task's and the one read.
func (p *plugin) afterRead(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	var input struct {
		Path string `json:"file_path"`
	}
	if err := wire.Unmarshal(e.ToolInput, &input); err != nil {
		return events.Verdict{}, err
	}
	a := p.agents.Of(e.Ref)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.given == nil {
		a.given = newGiven()
		a.loader(host, e.Scope).addStanding(ctx)
	}
	l := a.loader(host, e.Scope)
	dir := filepath.Dir(permission.Resolve(e.Cwd, host.Setup.UserHome, input.Path))
	_, inTask := workfile.Below(l.cwd, dir)
	if _, inProject := workfile.Below(host.Setup.Root, dir); inTask || inProject {
		l.addFolders(ctx, dir)
	}
	return events.Verdict{Context: l.finish(ctx, nestedHeading)}, nil
}

// forget is for any rewrite, since even one that only clears old results may
// take a folder's files with them.
func (p *plugin) forget(_ context.Context, _ *sdk.Host, e *events.Event) error {
	a := p.agents.Of(e.Ref)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.given = nil
	return nil
}
