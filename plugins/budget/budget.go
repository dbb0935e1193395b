// Package budget bounds what a session may spend, and stops an agent that
// repeats a failing call.
package budget

import (
	"context"
	"math"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/internal/peragent"
	"github.com/verboo-kernel/verboo/plugins/internal/remotework"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

type plugin struct {
	limits   []limit
	ledgers  peragent.Store[ledger] // one a session, under its main agent
	failures peragent.Store[failures]

	mu        sync.Mutex
	unmetered *sdk.Offers // the offers, until some session has a budget
}

// New returns the plugin.
func New() *sdk.Plugin {
	p := &plugin{}
	budget := &sdk.Plugin{
		Name:        "budget",
		Description: "Bounds a session's spending, and stops an agent that repeats a failing call",
		Configure:   p.configure,
		Offers: sdk.Offers{
			Guards: []sdk.Guard{{
				Guard: events.Guard{Events: []events.Name{events.PostToolUseFailure, events.ToolRefused}},
				Judge: p.countFailure,
			}, {
				Guard: events.Guard{Events: []events.Name{events.TaskStarted}, Filter: boundTask, Order: math.MinInt32},
				Judge: p.bind,
			}},
			Subscriptions: []sdk.Subscription{p.failures.Release()},
		},
	}
	for _, u := range units {
		budget.Flags = append(budget.Flags, events.Flag{Name: u.flag, Usage: u.usage})
		budget.Settings = append(budget.Settings, events.SettingKey{Key: u.setting})
	}
	return budget
}

func (p *plugin) configure(setup events.Setup, offers *sdk.Offers) (err error) {
	if p.limits, err = readLimits(setup); len(p.limits) == 0 {
		p.unmetered = new(*offers)
		return err
	}
	*offers = p.metered(*offers)
	return nil
}

// metered adds the offers that a budget needs.
func (p *plugin) metered(offers sdk.Offers) sdk.Offers {
	offers.Guards = append(offers.Guards, sdk.Guard{
		Guard: events.Guard{Events: []events.Name{remotework.SharePoint}, TimeoutMs: events.NoTimeout},
		Judge: p.share,
	}, sdk.Guard{
		// Last, to see the request as it will be sent. It waits only for requests that have limits of their own.
		Guard: events.Guard{Events: []events.Name{events.ModelRequest}, Order: math.MaxInt32, TimeoutMs: events.NoTimeout},
		Judge: p.reserve,
	}, sdk.Guard{
		// First, so that nothing is set up for an agent that cannot take a step.
		Guard: events.Guard{Events: []events.Name{events.TaskStarted}, Order: math.MinInt32},
		Judge: func(_ context.Context, _ *sdk.Host, e *events.Event) (events.Verdict, error) {
			return p.ledger(e).verdictFor(e.RootTaskID), nil
		},
	})
	offers.Subscriptions = append(offers.Subscriptions, p.ledgers.Release(), sdk.Subscription{
		Subscription: events.Subscription{
			Events: []events.Name{events.ModelReplied, events.ModelFailed, events.TaskCompleted}, Durable: true, Holds: true,
			Filter: `retry_in_ms == 0 && (hook_event_name != "TaskCompleted" || ` + remotework.Filter + ")",
		},
		Handle: func(_ context.Context, _ *sdk.Host, e *events.Event) error {
			p.ledger(e).settle(e)
			return nil
		},
	})
	return offers
}

func (p *plugin) ledger(e *events.Event) *ledger {
	return p.ledgers.Of(events.Ref{SessionID: e.SessionID})
}

// reserve refuses on any error, since a guard that fails here is passed over.
func (p *plugin) reserve(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	model, err := host.Model(ctx, e.Model)
	if err == nil {
		err = p.ledger(e).open(ctx, host, e.Ref)
	}
	if err == nil && e.Purpose == "" { // an earlier guard may have rewritten the history
		var view events.History
		view, err = host.History(ctx, events.HistoryRequest{Ref: e.Ref, Limit: 1, Outline: true})
		e.ContextTokens = view.ContextTokens
	}
	if err != nil {
		return refusal(events.CodeUnavailable, "the budget could not be checked: %v", err), nil
	}
	return awaitVerdict(ctx, func() (events.Verdict, <-chan struct{}) { return p.ledger(e).reserve(p.limits, model, e) }), nil
}

// awaitVerdict asks again for as long as it is told to wait.
func awaitVerdict(ctx context.Context, ask func() (events.Verdict, <-chan struct{})) events.Verdict {
	for {
		verdict, wait := ask()
		if wait == nil {
			return verdict
		}
		select {
		case <-wait:
		case <-ctx.Done():
			return refusal(events.CodeCancelled, "%v", ctx.Err())
		}
	}
}
