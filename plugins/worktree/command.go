package worktree

import (
	"context"
	"fmt"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

func (p *plugin) command(ctx context.Context, _ *sdk.Host, call events.CommandCall) (events.CommandResult, error) {
	judge, unneeded := p.store.Check, "holds no work"
	switch action := strings.Join(call.Args, " "); action {
	case "", "list":
	case "prune":
		judge, unneeded = p.store.Prune, "removed"
	default:
		return events.CommandResult{}, events.Errorf(events.CodeInvalid, "worktrees takes list or prune, not %q", action)
	}
	trees, err := p.store.List()
	var result events.CommandResult
	var entries []string
	for _, t := range trees {
		state := unneeded
		if kept := judge(ctx, t.Name); kept != "" {
			state = "kept, since " + kept
		}
		entries = append(entries, fmt.Sprintf("%s: %s\n  %s", t.Branch, state, t.Path))
	}
	if err != nil {
		entries, result.ExitCode = append(entries, err.Error()), 1
	}
	result.Output = strings.Join(entries, "\n")
	if entries == nil {
		result.Output = "There are no worktrees."
	}
	return result, nil
}
