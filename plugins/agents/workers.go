package agents

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/internal/featureflag"
	"github.com/verboo-kernel/verboo/plugins/internal/workers"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// maxFinishedListed is how many finished workers a recap names.
const maxFinishedListed = 20

// collect waits for a worker and returns its report. A feature flag moves one
// that runs long to the background.
func (p *plugin) collect(ctx context.Context, call *sdk.Call, worker events.Agent) (_ events.ToolResult, err error) {
	for worker.Running {
		if worker, err = call.Host.Wait(ctx, events.WaitRequest{Ref: worker.Ref, TimeoutMs: p.BackgroundAfterMs}); err != nil {
			return events.ToolResult{}, err
		}
		if worker.Running && featureflag.AutoBackgroundAgents.On(ctx, call.Host, call.Ref) {
			return inBackground(worker)
		}
	}
	result := events.ToolResult{Text: worker.Report, Delivers: []string{worker.TaskID}}
	// A stop is no failure: a rule on failed calls would bring the work back.
	if outcome := worker.Result.Outcome; outcome != events.Success && outcome != events.Cancelled {
		result.Error = cmp.Or(worker.Result.Error, string(outcome))
	}
	return result, nil
}

func inBackground(worker events.Agent) (events.ToolResult, error) {
	return sdk.Text(worker.AgentID + " is running in the background. Its report will arrive by itself: go on, or end your reply to wait for it.")
}

// send reaches only the caller's own workers. Through any other, a restricted
// agent could have work done that it may not do itself.
func (p *plugin) send(ctx context.Context, call *sdk.Call, m message) (events.ToolResult, error) {
	if strings.TrimSpace(m.Message) == "" {
		return events.ToolResult{}, events.Errorf(events.CodeInvalid, "the message is empty")
	}
	before, err := workers.Find(ctx, call.Host, call.Ref, m.To)
	if err != nil {
		return events.ToolResult{}, err
	}
	worker, err := call.Host.Send(ctx, events.SendRequest{Ref: before.Ref, Text: m.Message})
	switch {
	case err != nil:
		return events.ToolResult{}, err
	case worker.TaskID == before.TaskID || worker.Description != m.Message: // another call started this task, and collects it
		return sdk.Text(worker.AgentID + " is still running, and reads this before its next step. Its report will arrive by itself.")
	}
	return p.collect(ctx, call, worker)
}

func recapWorkers(ctx context.Context, host *sdk.Host, call events.ContextCall) (string, error) {
	own, err := workers.Of(ctx, host, call.Ref)
	if len(own) == 0 {
		return "", err
	}
	return "Your workers. The report of one that is running will arrive by itself.\n" + listWorkers(own), nil
}

// listWorkers has a line for each running worker, and for the latest finished ones.
func listWorkers(agents []events.Agent) string {
	var lines []string
	finished := 0
	for _, a := range slices.Backward(agents) {
		if !a.Running {
			finished++
		}
		if a.Running || finished <= maxFinishedListed {
			lines = append(lines, fmt.Sprintf("- %s (%s): %s", a.AgentID, workers.State(a), clip.Head(prose.PlainLine(a.Subject), 100)))
		}
	}
	slices.Reverse(lines)
	return strings.Join(lines, "\n")
}
