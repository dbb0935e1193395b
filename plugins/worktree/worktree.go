// Package worktree gives a git worktree to every task whose options say
// isolation=worktree, and offers "verboo worktrees".
package worktree

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/worktree"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// guardLimit leaves room to check out, or to remove, a large repository.
const guardLimit = 2 * setupLimit

type plugin struct {
	settings
	store worktree.Store
	open  sync.Map // *worktree.Tree, by task
}

// New returns the plugin.
func New() *sdk.Plugin {
	p := &plugin{}
	guard := func(name events.Name) events.Guard {
		// It comes after the guards that may refuse the task, or that check its work.
		return events.Guard{Events: []events.Name{name}, Filter: `options.isolation == "worktree"`, Order: 1000, TimeoutMs: guardLimit.Milliseconds()}
	}
	return &sdk.Plugin{
		Name:        "worktree",
		Description: "Runs a task in a git worktree of its own",
		Settings:    []events.SettingKey{{Key: "worktree", NeedsTrust: true}},
		Configure: func(setup events.Setup, _ *sdk.Offers) error {
			p.store = worktree.Store(filepath.Join(setup.StateDir, "worktrees"))
			return sdk.DecodeSettings(setup, "worktree", &p.settings)
		},
		Diagnose: func(context.Context, *sdk.Host, events.Scope) []events.Finding {
			return []events.Finding{sdk.FindProgram("git", "worktrees and undo", "apt install git, or the like")}
		},
		Offers: sdk.Offers{
			Guards: []sdk.Guard{{Guard: guard(events.TaskStarted), Judge: p.enter}, {Guard: guard(events.TaskCompleted), Judge: p.leave}, {
				Guard: events.Guard{Events: []events.Name{worktree.PreparePoint}, TimeoutMs: guardLimit.Milliseconds()},
				Judge: func(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
					return events.Verdict{}, p.prepare(ctx, &worktree.Tree{Path: e.Cwd, Origin: host.Setup.Root})
				},
			}},
			Commands: []sdk.Command{{
				Command: events.Command{
					Name: "worktrees", Description: "List the workers' worktrees, or prune those that hold no work",
					Hint: "[list | prune]", Slash: true, Subcommand: true,
				},
				Run: p.command,
			}},
		},
	}
}

// nameFor is the same for every task of an agent, so that a worker goes on where
// it left off. A stand-in takes up the tree that it finds itself in.
func (p *plugin) nameFor(e *events.Event) string {
	if name := p.store.NameOf(e.Cwd); name != "" && e.StandsFor != "" {
		return name
	}
	session := sha256.Sum256([]byte(e.SessionID))
	return fmt.Sprintf("%s-%x", e.AgentID, session[:3])
}

func (p *plugin) enter(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	from := e.Cwd
	if _, err := os.Stat(from); err != nil { // a tree that held no work, and is gone
		from = host.Setup.Cwd
	}
	var skipped string
	tree, err := p.store.Open(ctx, p.nameFor(e), from, func(t *worktree.Tree) error {
		s := p.settings
		if e.PermissionMode == events.ModePlan && s.Setup != "" {
			s.Setup, skipped = "", fmt.Sprintf(" Its setup command, `%s`, was not run, since plan mode changes nothing.", s.Setup)
		}
		return s.prepare(ctx, t)
	})
	if err != nil {
		return events.Verdict{Decision: events.Deny, Reason: "cannot make a worktree: " + err.Error()}, nil
	}
	p.open.Store(e.TaskID, tree)
	return events.Verdict{Cwd: tree.Dir(), Context: fmt.Sprintf(
		"You work in your own git worktree, %s, on the branch %s. It started from commit %s%s. "+
			"A path in your task below %s means the same file in your worktree: leave that checkout alone.%s",
		tree.Path, tree.Branch, tree.Base, leftBehind(tree), tree.Origin, skipped)}, nil
}

func (p *plugin) leave(ctx context.Context, _ *sdk.Host, e *events.Event) (events.Verdict, error) {
	held, ok := p.open.LoadAndDelete(e.TaskID)
	if !ok {
		return p.orphan(ctx, e), nil
	}
	tree := held.(*worktree.Tree)
	if kept := p.store.Close(ctx, tree); kept != "" {
		return events.Verdict{Context: keptAt(tree, kept)}, nil
	}
	return events.Verdict{Context: fmt.Sprintf("Its worktree started from commit %s%s. Nothing changed, so it was removed.",
		tree.Base, leftBehind(tree))}, nil
}

// orphan names the tree of a task that began before this process did.
func (p *plugin) orphan(ctx context.Context, e *events.Event) events.Verdict {
	trees, _ := p.store.List() // "verboo worktrees" reports damaged records
	for _, tree := range trees {
		if tree.Name == p.nameFor(e) {
			return events.Verdict{Context: keptAt(tree, cmp.Or(p.store.Check(ctx, tree.Name), "the task was cut off, though it holds no work"))}
		}
	}
	return events.Verdict{}
}

func keptAt(t *worktree.Tree, reason string) string {
	return fmt.Sprintf("Its worktree is kept, since %s.\nPath: %s\nBranch: %s\nIt started from commit %s%s.",
		reason, t.Path, t.Branch, t.Base, leftBehind(t))
}

func leftBehind(t *worktree.Tree) string {
	if t.LeftBehind {
		return ", without the parent's uncommitted changes"
	}
	return ", and the parent had no uncommitted changes"
}
