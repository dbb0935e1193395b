package hookchain

import (
	"context"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
	"github.com/verboo-kernel/verboo/rules/chain"
)

// retry puts an agent's last failure to the rules again, as if it had just happened.
func (g *engine) retry(ctx context.Context, host *sdk.Host, agent events.Ref) (events.CommandResult, error) {
	if !g.on || agent.SessionID == "" {
		return events.CommandResult{}, events.Errorf(events.CodeInvalid, "/rules retry is for a session with --%s", switchFlag)
	}
	state, err := host.Wait(ctx, events.WaitRequest{Ref: agent, TimeoutMs: 1})
	if err != nil {
		return events.CommandResult{}, err
	}
	failure := state.Result
	if failure == nil || failure.AgentID != state.AgentID || failure.Outcome == events.Success || failure.Outcome == events.Cancelled {
		return events.CommandResult{Output: "There is nothing to retry: the last task did not fail, or it has had a fallback.", ExitCode: 1}, nil
	}
	failure.Time = time.Now().UTC()
	failure.ID = chain.Digest(failure.ID, failure.Time.String())
	return events.CommandResult{}, g.handle(ctx, host, failure)
}
