// Package workers answers questions about an agent's workers, from the task
// tree and their journals.
package workers

import (
	"context"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	// AgentOption is the flag, and so the task option, that names the agent that a task runs as.
	AgentOption = "agent"
	// GeneralPurpose is the agent that a worker runs as unless another is named.
	GeneralPurpose = "general-purpose"
)

// Of returns the agent's own workers, oldest first.
func Of(ctx context.Context, host *sdk.Host, parent events.Ref) ([]events.Agent, error) {
	agents, err := host.List(ctx, parent)
	return slices.DeleteFunc(agents, func(a events.Agent) bool { return a.ParentID != parent.AgentID }), err
}

// Find returns one of the agent's own workers. Its error names those that exist.
func Find(ctx context.Context, host *sdk.Host, parent events.Ref, id string) (events.Agent, error) {
	own, err := Of(ctx, host, parent)
	if err != nil {
		return events.Agent{}, err
	}
	var ids []string
	for _, a := range own {
		if a.AgentID == strings.TrimSpace(id) {
			return a, nil
		}
		ids = append(ids, a.AgentID)
	}
	if ids == nil {
		return events.Agent{}, events.Errorf(events.CodeNotFound, "you have no worker %q, nor any other", id)
	}
	const named = 20
	return events.Agent{}, events.Errorf(events.CodeNotFound, "you have no worker %q; your latest are %s",
		id, strings.Join(ids[max(0, len(ids)-named):], ", "))
}

// State is a word for where an agent's latest task stands.
func State(a events.Agent) string {
	switch {
	case a.Running:
		return "running"
	case a.Result == nil || a.Result.Outcome == events.Unknown || a.Result.ErrorCode == events.CodeInterrupted:
		return "interrupted"
	case a.Result.Outcome == events.Success:
		return "done"
	case a.Result.Outcome == events.Cancelled:
		return "stopped"
	case a.Result.Outcome == events.Timeout:
		return "timed out"
	}
	return "failed"
}
