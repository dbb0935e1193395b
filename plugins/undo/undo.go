// Package undo takes back what a turn did to files, and returns it.
//
// A turn that writes is bracketed by two snapshots: one before its first writing
// call, and one at its end. Their difference is kept with the session. Whose
// change it was is told afterwards, from file times and the journals.
package undo

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/internal/peragent"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const pluginName = "undo"

// checker is the plugin that runs the task's check. That is part of the turn, and may
// format or generate files, but a plugin's calls are not in the journal.
const checker = "verify"

// snapshotTimeoutMs leaves room for a first snapshot on a slow disk.
const snapshotTimeoutMs = 300_000

type plugin struct {
	snapshotter snapshotter
	sessions    peragent.Store[session] // by main agent
}

// A session is what is known of one while it is open. All of it can be rebuilt.
type session struct {
	sync.Mutex
	open    *watch
	latest  *snapshot        // spares the next snapshot most of its work
	cursors map[string]int64 // how far each agent's journal has been read
	told    string           // the failure that the user last heard of
}

// New returns the plugin.
func New() *sdk.Plugin {
	p := &plugin{}
	return &sdk.Plugin{
		Name:        pluginName,
		Description: "Takes back a turn's changes to files",
		Configure: func(setup events.Setup, _ *sdk.Offers) error {
			p.snapshotter = newSnapshotter(setup.Project)
			return nil
		},
		Offers: sdk.Offers{
			Commands: []sdk.Command{
				p.command("undo", "[all]", "Take back the last turn's changes to files", (*lockedSession).undo),
				p.command("redo", "", "Return what /undo or /rewind took back", (*lockedSession).redo),
				p.command("diff", "[N]", "Show what /undo would take back, or the last N turns' changes", (*lockedSession).diff),
				p.command("rewind", "N", "Take back the last N turns: files and conversation", (*lockedSession).rewind),
			},
			Guards: []sdk.Guard{{
				// It goes first, since another guard may run a hook that writes.
				Guard: events.Guard{Events: []events.Name{events.PreToolUse}, Filter: "writes", Order: -1000, TimeoutMs: snapshotTimeoutMs},
				Judge: p.beforeWriting,
			}, {
				Guard: events.Guard{Events: []events.Name{events.PostToolUse, events.PostToolUseFailure}, Filter: `writes && plugin == "` + checker + `"`},
				Judge: p.afterCheck,
			}},
			Subscriptions: []sdk.Subscription{{
				// Passive, so that a session pays nothing until it has written.
				Subscription: events.Subscription{Events: []events.Name{events.TaskCompleted}, Filter: "depth == 0", Durable: true, Holds: true, Passive: true},
				Handle:       p.afterTask,
			}, p.sessions.Release()},
		},
	}
}

func newSnapshotter(project events.Project) snapshotter {
	dir := filepath.Join(project.StateDir, "undo")
	return snapshotter{&store{dir: filepath.Join(dir, "sha256")}, project.Home, filepath.Join(dir, "empty.git")}
}

// A lockedSession is one session, locked for one piece of work.
type lockedSession struct {
	*session
	snapshotter
	host *sdk.Host
	main events.Ref
	cwd  string
}

// lock returns an agent's session. The caller unlocks it.
func (p *plugin) lock(host *sdk.Host, scope events.Scope) *lockedSession {
	main := events.Ref{SessionID: scope.SessionID, AgentID: events.MainAgent}
	s := p.sessions.Of(main)
	s.Lock()
	return &lockedSession{s, p.snapshotter, host, main, scope.Cwd}
}

// beforeWriting never refuses: a turn that cannot be undone is reported, and goes on.
func (p *plugin) beforeWriting(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	d := p.lock(host, e.Scope)
	defer d.Unlock()
	if d.open == nil || d.open.Turn != e.RootTaskID {
		d.report(ctx, d.finish(ctx))
		d.report(ctx, d.begin(ctx, e))
	}
	d.open.noteFileTime(e)
	if e.Plugin == checker {
		d.open.checking[e.ToolUseID] = time.Now().UnixNano()
	}
	return events.Verdict{}, nil
}

func (p *plugin) afterCheck(_ context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	d := p.lock(host, e.Scope)
	defer d.Unlock()
	if w := d.open; w != nil && w.checking[e.ToolUseID] != 0 {
		w.checks = append(w.checks, span{w.checking[e.ToolUseID], time.Now().UnixNano()})
	}
	return events.Verdict{}, nil
}

func (p *plugin) afterTask(ctx context.Context, host *sdk.Host, e *events.Event) error {
	d := p.lock(host, e.Scope)
	defer d.Unlock()
	if d.open == nil || d.open.Turn != e.RootTaskID {
		return nil
	}
	goesOn, err := d.turnGoesOn(ctx, e)
	if err == nil && !goesOn {
		d.report(ctx, d.finish(ctx))
	}
	return err
}

// report says a failure once, however many turns in a row it spoils.
func (d *lockedSession) report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && err.Error() != d.told {
		d.told = err.Error()
		d.host.Show(ctx, d.main, events.SlotNotice, fmt.Sprintf("This turn cannot be undone, since its snapshot failed: %v", err))
	}
}
