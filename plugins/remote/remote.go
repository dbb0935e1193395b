// Package remote joins a run to the team's hub: it sends lifecycle events there,
// runs workers on the hub's nodes, and asks those to get ready.
package remote

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/queue"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/internal/remotework"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	warmPoint events.Name = "WarmRemote"
	warmLimit             = time.Second
	// last comes after the guards that give a task its role, or refuse it.
	last = 1000
)

type plugin struct {
	hub     queue.Hub
	allowed bool
	link    *link // nil without a hub
}

// New returns the plugin.
func New() *sdk.Plugin {
	p := &plugin{}
	return &sdk.Plugin{
		Name:        "remote",
		Description: "Sends events to the team's hub, and runs workers on its nodes",
		Flags:       queue.HubFlags(),
		Settings:    []events.SettingKey{{Key: queue.HubKey, NeedsTrust: true}, {Key: remotework.Key}},
		Offers: sdk.Offers{Guards: []sdk.Guard{{
			Guard: events.Guard{Events: []events.Name{events.TaskStarted}, Filter: remotework.Filter, Order: last, TimeoutMs: events.NoTimeout},
			Judge: p.delegate,
		}, {
			Guard: events.Guard{
				Events: []events.Name{events.UserPromptSubmit},
				Filter: fmt.Sprintf(`options.%s != "" && agent_id == %q`, queue.DenyOption, events.MainAgent),
			},
			Judge: restrict,
		}}},
		Configure: p.configure,
		Run: func(ctx context.Context, host *sdk.Host) {
			if p.link != nil {
				p.link.run(ctx, host)
			}
		},
	}
}

func (p *plugin) configure(setup events.Setup, offers *sdk.Offers) (err error) {
	if p.hub, err = queue.HubOf(setup); err != nil || p.hub.URL == "" || setup.Subcommand != "" {
		return err
	}
	if p.allowed, err = remotework.Allowed(setup); err != nil {
		return err
	}
	p.link, offers.Eager = newLink(p.hub, setup.Project), true
	offers.Subscriptions = []sdk.Subscription{{Subscription: events.Subscription{Events: queue.Lifecycle()}, Handle: p.link.forward}}
	offers.Guards = append(offers.Guards, sdk.Guard{Guard: events.Guard{Events: []events.Name{warmPoint}}, Judge: p.warm})
	return nil
}

// warm has no opinion if no node answers.
func (p *plugin) warm(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	var asked struct {
		Clone bool `json:"create_default_environment"`
	}
	if err := wire.Unmarshal(e.Data, &asked); err != nil {
		return events.Verdict{}, err
	}
	remote, err := queue.Clone(host.Setup.Cwd).Remote(ctx)
	if err != nil {
		return refusal(err), nil
	}
	conn := p.link.connected()
	if conn == nil {
		return refusal(errors.New("the hub cannot be reached")), nil
	}
	ctx, cancel := context.WithTimeout(ctx, warmLimit)
	defer cancel()
	switch err := queue.Warm(ctx, conn, queue.NameOf(remote), queue.Warming(asked)); {
	case errors.Is(err, nats.ErrNoResponders):
		return events.Verdict{}, nil
	case err != nil:
		return refusal(err), nil
	}
	return events.Verdict{Decision: events.Allow}, nil
}

func refusal(err error) events.Verdict {
	return events.Verdict{Decision: events.Deny, Reason: err.Error()}
}

// restrict binds a queued task by the deny rules that came with it.
func restrict(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	role := &events.Role{}
	agents, err := host.List(ctx, e.Ref)
	if err == nil {
		err = wire.Unmarshal([]byte(e.Options[queue.DenyOption]), &role.Deny)
	}
	switch {
	case err != nil: // a guard that fails here is passed over
		return refusal(err), nil
	case agents[0].Running: // the prompt steers a task that has them
		return events.Verdict{}, nil
	}
	return events.Verdict{Role: role}, nil
}
