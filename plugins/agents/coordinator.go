package agents

import (
	"context"
	_ "embed" // the prompt
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const coordinatorMode = "coordinator"

//go:embed prompts/coordinator.md
var coordinatorPrompt string

func setCoordinator(ctx context.Context, host *sdk.Host, agent events.Ref, on bool) error {
	return host.SetMode(ctx, events.ModeRequest{Ref: agent, Leave: !on, Mode: events.Mode{
		Name: coordinatorMode, Prompt: coordinatorPrompt,
		Limits: events.Limits{Tools: []string{agentTool, "delegate_task", "SendMessage", "Read", "Glob", "Grep", "lsp", "ast_grep"}},
	}})
}

func startAsCoordinator(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	return events.Verdict{}, setCoordinator(ctx, host, e.Ref, true)
}

func toggleCoordinator(ctx context.Context, host *sdk.Host, call events.CommandCall) (events.CommandResult, error) {
	text := strings.TrimSpace(call.Text)
	if text == "off" || text == "" && slices.Contains(call.Modes, coordinatorMode) {
		return events.CommandResult{Output: "Coordinator mode is off."}, setCoordinator(ctx, host, call.Ref, false)
	}
	result := events.CommandResult{Task: &events.Task{Prompt: text}}
	if text == "" || text == "on" {
		result = events.CommandResult{Output: "Coordinator mode is on: workers do the work. /coordinator off ends it."}
	}
	return result, setCoordinator(ctx, host, call.Ref, true)
}
