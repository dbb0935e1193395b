package budget

import (
	"context"
	"fmt"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// leastOutput is the shortest reply that is worth paying a request's input for.
const leastOutput = 256

// A ledger is one session's account: what it has spent, and what its requests in
// flight may yet cost.
type ledger struct {
	mu       sync.Mutex
	spent    events.Usage
	reserved map[string][]float64 // by request, an amount for each limit; nil until opened
	lent     map[string]bool      // the reservations that are shares, which go by task
	reported map[string]bool      // the keys of what plugins say was spent elsewhere
	bound    []limit              // the session's limits, if its options lower them
	// cancelled are requests that ended while their guard was still at work.
	cancelled map[string]bool
	settled   chan struct{} // closed when a request settles, if another waits

	// Once one agent cannot go on, the whole tree of that task is refused. The
	// user's next task is judged anew: it may have a cheaper model.
	stoppedTask string
	stop        events.Verdict
}

// open starts from what the session's journals say that it has spent. No request
// is in flight then, since each comes here first.
func (l *ledger) open(ctx context.Context, host *sdk.Host, session events.Ref) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.reserved != nil {
		return nil
	}
	agents, err := host.List(ctx, session)
	if err != nil {
		return err
	}
	for _, a := range agents {
		l.spent = l.spent.Plus(a.Usage)
	}
	l.reserved, l.lent, l.reported, l.cancelled = map[string][]float64{}, map[string]bool{}, map[string]bool{}, map[string]bool{}
	return nil
}

// bind gives the session limits of its own, once. It is too late while anything
// is reserved, since a reservation has an amount for each limit.
func (l *ledger) bind(limits []limit) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.bound == nil && len(l.reserved) == 0 {
		l.bound = limits
	}
}

func (l *ledger) limits(configured []limit) []limit {
	if l.bound != nil {
		return l.bound
	}
	return configured
}

// reserve sets aside the most that a request can cost. If only other requests
// are in the way, it returns a channel that says when to try again.
func (l *ledger) reserve(configured []limit, model events.Model, e *events.Event) (events.Verdict, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cancelled[e.RequestID] {
		return refusal(events.CodeCancelled, "the request was cancelled"), nil
	}
	if l.stops(e.RootTaskID) {
		return l.stop, nil
	}
	limits := l.limits(configured)
	output, verdict := l.affordable(limits, model, e)
	if verdict.Decision == events.Deny {
		if verdict.Code == events.CodeBudget && e.Purpose == "" {
			l.stoppedTask, l.stop = e.RootTaskID, verdict
			l.wake()
		}
		return verdict, nil
	}

	amounts := make([]float64, len(limits))
	for i, limit := range limits {
		inputRate, outputRate, _ := limit.rates(model)
		amounts[i] = inputRate*float64(e.ContextTokens) + outputRate*float64(output)
		var others float64
		for _, other := range l.reserved {
			others += other[i]
		}
		if others > 0 && amounts[i] > 0 && limit.of(l.spent)+others+amounts[i] > limit.amount {
			return events.Verdict{}, l.nextSettlement()
		}
	}
	l.reserved[e.RequestID] = amounts
	return events.Verdict{MaxOutput: output}, nil
}

// affordable returns how much output the rest of the budget buys, or a refusal.
func (l *ledger) affordable(limits []limit, model events.Model, e *events.Event) (output int, _ events.Verdict) {
	output = e.MaxOutput
	for _, limit := range limits {
		inputRate, outputRate, known := limit.rates(model)
		if !known {
			return 0, refusal(events.CodeInvalid, `a dollar budget needs the price of %s: set inputPrice and outputPrice for it under "models" `+
				"in the settings, or use --max-budget-tokens", model.Name)
		}
		spent, input := limit.of(l.spent), inputRate*float64(e.ContextTokens)
		rest := limit.amount - spent - input
		if least := outputRate * float64(min(leastOutput, e.MaxOutput)); rest < least {
			return 0, refusal(events.CodeBudget, "the budget of %s is spent: %s used, and the next request needs %s. To go on, resume with a higher --%s",
				limit.format(limit.amount), limit.format(spent), limit.format(input+least), limit.flag)
		}
		if outputRate*float64(output) > rest {
			output = int(rest / outputRate)
		}
	}
	return output, events.Verdict{}
}

// settle replaces a request's reservation with its cost, or takes back the share
// of a task that has ended. It is safe to repeat.
func (l *ledger) settle(e *events.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	id, cost := e.RequestID, e.Usage
	if e.Name == events.TaskCompleted {
		id, cost = e.TaskID, events.Usage{}
	}
	switch _, open := l.reserved[id]; {
	case l.reserved == nil: // open finds it in the journals
	case open:
		delete(l.reserved, id)
		delete(l.lent, id)
		l.spent = l.spent.Plus(cost)
		l.wake()
	case e.Key != "" && !l.reported[e.Key]:
		l.reported[e.Key], l.spent = true, l.spent.Plus(cost)
	case e.Outcome == events.Cancelled:
		l.cancelled[id] = true
	}
}

// verdictFor refuses a task of a tree that has been stopped.
func (l *ledger) verdictFor(rootTask string) events.Verdict {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stops(rootTask) {
		return l.stop
	}
	return events.Verdict{}
}

func (l *ledger) stops(rootTask string) bool { return rootTask != "" && rootTask == l.stoppedTask }

func (l *ledger) nextSettlement() <-chan struct{} {
	if l.settled == nil {
		l.settled = make(chan struct{})
	}
	return l.settled
}

func (l *ledger) wake() {
	if l.settled != nil {
		close(l.settled)
		l.settled = nil
	}
}

func refusal(code events.Code, format string, args ...any) events.Verdict {
	return events.Verdict{Decision: events.Deny, Code: code, Reason: fmt.Sprintf(format, args...)}
}
