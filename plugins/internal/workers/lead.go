package workers

import (
	"context"
	"slices"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// The modes in which an agent only reads, and leads workers. Each is named after its command.
const (
	Coordinator = "coordinator"
	Director    = "vibe"
)

// DirectOnce is the option of a task that director mode starts and ends with.
const DirectOnce = "vibe_once"

// leaderTools are what a leader has besides its mode's verbs. ExitPlanMode is
// offered only in plan mode, which could not be left without it.
var leaderTools = []string{"Read", "Glob", "Grep", "lsp", "ast_grep", "ExitPlanMode"}

// MayLead refuses a mode beside the other one, since each would take away the other's verbs.
func MayLead(agent events.Scope, mode string) error {
	for _, other := range []string{Coordinator, Director} {
		if other != mode && slices.Contains(agent.Modes, other) {
			return events.Errorf(events.CodeConflict, "/%s cannot be used together with /%s: type /%[2]s off first", mode, other)
		}
	}
	return nil
}

// Lead puts an agent in a mode that leaves it only the reading tools and verbs.
func Lead(ctx context.Context, host *sdk.Host, agent events.Scope, mode, prompt string, verbs ...string) error {
	if err := MayLead(agent, mode); err != nil {
		return err
	}
	return host.SetMode(ctx, events.ModeRequest{Ref: agent.Ref, Mode: events.Mode{
		Name: mode, Prompt: prompt, Limits: events.Limits{Tools: slices.Concat(leaderTools, verbs)},
	}})
}

// StopLeading ends the mode.
func StopLeading(ctx context.Context, host *sdk.Host, agent events.Ref, mode string) error {
	return host.SetMode(ctx, events.ModeRequest{Ref: agent, Leave: true, Mode: events.Mode{Name: mode}})
}
