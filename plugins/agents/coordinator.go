package agents

import (
	"context"
	_ "embed" // the prompt
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/internal/workers"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const coordinatorMode = workers.Coordinator

//go:embed prompts/coordinator.md
var coordinatorPrompt string

func coordinate(ctx context.Context, host *sdk.Host, agent events.Scope) error {
	return workers.Lead(ctx, host, agent, coordinatorMode, coordinatorPrompt, agentTool, "delegate_task", "SendMessage")
}

func startAsCoordinator(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	return events.Verdict{}, coordinate(ctx, host, e.Scope)
}

func toggleCoordinator(ctx context.Context, host *sdk.Host, call events.CommandCall) (events.CommandResult, error) {
	text := strings.TrimSpace(call.Text)
	if text == "off" || text == "" && slices.Contains(call.Modes, coordinatorMode) {
		return events.CommandResult{Output: "Coordinator mode is off."}, workers.StopLeading(ctx, host, call.Ref, coordinatorMode)
	}
	result := events.CommandResult{Task: &events.Task{Prompt: text}}
	if text == "" || text == "on" {
		result = events.CommandResult{Output: "Coordinator mode is on: workers do the work. /coordinator off ends it."}
	}
	return result, coordinate(ctx, host, call.Scope)
}
