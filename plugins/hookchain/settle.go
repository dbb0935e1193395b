package hookchain

import (
	"context"
	"fmt"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/sdk"
	"github.com/verboo-kernel/verboo/rules/chain"
)

// noRule is why a chain ends when no rule wants a fallback for the last failure.
const noRule chain.Reason = "no_rule"

// settledData is the Data of chain.Settled.
type settledData struct {
	Status    string  `json:"status"`
	Attempts  int     `json:"attempts"` // the first agent, and its fallbacks
	Fallbacks int     `json:"fallbacks"`
	CostUSD   float64 `json:"cost_usd"`
	Resume    string  `json:"resume"`
}

// settle records the end of a chain, if the event is one: a fallback has ended
// and no other follows, or a failed task did not get the one that a rule has for it.
func (r *round) settle(ctx context.Context) error {
	e, fallbacks := r.event, len(r.family.fallbacks)
	denied := e.Name == events.TaskCompleted && e.Outcome != events.Success && fallbacks == 0 && r.fallback.Reason != ""
	if r.fallback.Reason == chain.Fired || r.fallback.Reason == chain.Cancelled || !endsChain(e) && !denied {
		return nil
	}
	usage, err := r.spending(ctx)
	if err != nil {
		return err
	}
	why := r.fallback
	if e.ErrorCode == events.CodeBudget { // no guard's wait would help
		why = budgetSpent
	} else if why.Reason == "" {
		why = chain.Verdict{Reason: noRule, Detail: "no rule has another fallback"}
	}
	data := settledData{Attempts: fallbacks + 1, Fallbacks: fallbacks, CostUSD: usage.CostUSD, Resume: "verboo run --resume " + e.SessionID}
	tally := fmt.Sprintf("after %s ($%.2f)", prose.Count(data.Attempts, "attempt"), data.CostUSD)
	next := "To go on: " + data.Resume
	switch {
	case r.family.originWaits():
		next = "The agent goes on with its task"
	case e.ParentID != "":
		next = "The worker's parent goes on with its task"
	}
	settled := events.Event{
		Name: chain.Settled, Key: r.key("settled"), Outcome: events.Failed, Reason: string(why.Reason), Error: clip.Ends(e.Error, errorBytes),
		TaskDescription: e.TaskDescription, Attempt: data.Attempts, Usage: usage,
	}
	switch {
	case e.Outcome == events.Success:
		data.Status, settled.Outcome, settled.Reason = chain.Recovered, events.Success, ""
		settled.Text = "Recovered " + tally
	case fallbacks == 0 && why.Reason != refused:
		data.Status, settled.Text = chain.Suppressed, fmt.Sprintf("Recovery suppressed: %s. %s", why.Detail, next)
		if why.Left > 0 {
			settled.RetryInMs = why.Left.Milliseconds() + 1
		}
	default:
		data.Status, settled.Text = chain.GaveUp, fmt.Sprintf("Gave up %s: %s. %s", tally, why.Detail, next)
	}
	settled.TaskStatus, settled.Data = data.Status, sdk.JSON(data)
	r.count(chainsMetric, map[string]string{"status": data.Status})
	return r.record(ctx, settled)
}

// spending adds up the model requests of every attempt, with their workers'.
func (r *round) spending(ctx context.Context) (total events.Usage, err error) {
	for _, attempt := range r.family.attempts() {
		for _, agent := range r.family.withWorkers(attempt) {
			for e, err := range r.host.Journal(ctx, taskJournal(agent, events.ModelReplied)) {
				if err != nil {
					return total, err
				}
				total = total.Plus(e.Usage)
			}
		}
	}
	return total, nil
}
