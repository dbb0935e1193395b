package budget

import (
	"context"
	"slices"
	"strconv"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// A task that runs in another process takes a share of the budget with it. Here it
// is reserved until the task ends; there it is the options that bind a session.
const boundTask = `options.budget_usd != "" || options.budget_tokens != ""`

// share answers with the options of the task's share.
func (p *plugin) share(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	l := p.ledger(e)
	if err := l.open(ctx, host, e.Ref); err != nil {
		return events.Verdict{}, err
	}
	return awaitVerdict(ctx, func() (events.Verdict, <-chan struct{}) { return l.lend(p.limits, e.TaskID) }), nil
}

// lend reserves half of what is neither spent nor lent, so that other agents can go on.
func (l *ledger) lend(configured []limit, task string) (events.Verdict, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cancelled[task] {
		return refusal(events.CodeCancelled, "the task was cancelled"), nil
	}
	limits := l.limits(configured)
	amounts, options := make([]float64, len(limits)), map[string]float64{}
	for i, limit := range limits {
		rest, inFlight := limit.amount-limit.of(l.spent), 0.0
		for id, other := range l.reserved {
			if l.lent[id] {
				rest -= other[i]
			} else {
				inFlight += other[i]
			}
		}
		amounts[i] = rest / 2
		switch {
		case rest <= 0:
			return refusal(events.CodeBudget, "the budget of %s is spent. To go on, resume with a higher --%s", limit.format(limit.amount), limit.flag), nil
		case inFlight > amounts[i]:
			return events.Verdict{}, l.nextSettlement()
		}
		options[limit.option] = amounts[i]
	}
	l.reserved[task], l.lent[task] = amounts, true
	return events.Verdict{Data: sdk.JSON(options)}, nil
}

// bind lowers a session's budget to what its options say.
func (p *plugin) bind(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	limits := slices.Clone(p.limits)
	for _, u := range units {
		text, given := e.Options[u.option]
		if !given {
			continue
		}
		amount, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return events.Verdict{}, err
		}
		if i := slices.IndexFunc(limits, func(l limit) bool { return l.option == u.option }); i >= 0 {
			limits[i].amount = min(limits[i].amount, amount)
		} else {
			limits = append(limits, limit{u, amount})
		}
	}
	p.ledger(e).bind(limits)

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.unmetered == nil {
		return events.Verdict{}, nil
	}
	err := host.Offer(ctx, p.metered(*p.unmetered))
	if err == nil {
		p.unmetered = nil
	}
	return events.Verdict{}, err
}
