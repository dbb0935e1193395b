package instructions

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/sdk"
	"github.com/verboo-kernel/verboo/rules/permission"
)

const (
	nestedHeading = "These instruction files apply to their own folders, in which you have read a file.\n"
	// instructionsLoaded has in Source the folder of the read that brought them.
	instructionsLoaded = events.Name("InstructionsLoaded")
	recapFolders       = 5
)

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
		a.startOver(ctx, host, e.Scope)
	}
	l := a.loader(host, e.Scope)
	dir := filepath.Dir(permission.Resolve(e.Cwd, host.Setup.UserHome, input.Path))
	_, inTask := pathname.Below(l.cwd, dir)
	if _, inProject := pathname.Below(host.Setup.Root, dir); inTask || inProject {
		l.addFolders(ctx, dir)
	}
	text := l.finish(ctx, nestedHeading)
	if text == "" {
		return events.Verdict{}, nil
	}
	a.visit(dir)
	return events.Verdict{Context: text}, host.Record(ctx, events.Event{Name: instructionsLoaded, Scope: e.Scope, Source: dir})
}

// startOver counts only the system prompt's files as given.
func (a *agent) startOver(ctx context.Context, host *sdk.Host, scope events.Scope) {
	a.given = newGiven()
	a.loader(host, scope).addStanding(ctx)
}

func (a *agent) visit(dir string) {
	a.folders = append(slices.DeleteFunc(a.folders, func(d string) bool { return d == dir }), dir)
	a.folders = a.folders[max(0, len(a.folders)-recapFolders):]
}

// recap gives the latest folders' files again, as they are now.
func (p *plugin) recap(ctx context.Context, host *sdk.Host, call events.ContextCall) (string, error) {
	a := p.agents.Of(call.Ref)
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.recalled {
		for e, err := range host.Journal(ctx, events.JournalRequest{Ref: call.Ref, Names: []events.Name{instructionsLoaded}}) {
			if err != nil {
				return "", fmt.Errorf("look up the folders that were read: %w", err)
			}
			a.visit(e.Source)
		}
		a.recalled = true
	}
	a.startOver(ctx, host, call.Scope)
	l := a.loader(host, call.Scope)
	l.room, l.quiet = min(l.room, call.TokensLeft/2), true // about an eighth of the free tokens
	for _, dir := range a.folders {
		l.addFolders(ctx, dir)
	}
	return l.finish(ctx, nestedHeading), nil
}

// forget is for a rewrite with no recap: even one that only clears old results
// may take a folder's files with them.
func (p *plugin) forget(_ context.Context, _ *sdk.Host, e *events.Event) error {
	a := p.agents.Of(e.Ref)
	a.mu.Lock()
	defer a.mu.Unlock()
	if e.Rewrite == nil || e.Rewrite.Recap == nil {
		a.given = nil
	}
	return nil
}
