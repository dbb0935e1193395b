package kernel

import (
	"context"
	"slices"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/kernel/agent"
	"github.com/verboo-kernel/verboo/kernel/bus"
)

type none = events.None

// requests is the table of all that a client can ask.
func (k *Kernel) requests() wire.Mux {
	m := wire.Mux{}
	wire.Handle(m, events.OpenSession, frontEndOnly(k, k.openSession))
	wire.Handle(m, events.CloseSession, frontEndOnly(k, k.closeSession))
	wire.Handle(m, events.Submit, frontEndOnly(k, onAgent(k, (*agent.Agent).Submit)))
	wire.Handle(m, events.ListSessions, frontEndOnly(k, func(context.Context, none) ([]events.Session, error) { return k.Store.List() }))

	wire.Handle(m, events.Spawn, onAgent(k, (*agent.Agent).Spawn))
	wire.Handle(m, events.Send, onAgent(k, (*agent.Agent).Send))
	wire.Handle(m, events.Wait, onAgent(k, (*agent.Agent).Wait))
	wire.Handle(m, events.StopAgent, onAgent(k, (*agent.Agent).Stop))
	wire.Handle(m, events.SetMode, onAgent(k, (*agent.Agent).SetMode))
	wire.Handle(m, events.List, k.list)
	wire.Handle(m, events.Set, onAgent(k, (*agent.Agent).Set))

	wire.Handle(m, events.Call, onAgent(k, (*agent.Agent).Call))
	wire.Handle(m, events.Check, onAgent(k, (*agent.Agent).Check))
	wire.Handle(m, events.GetPolicy, onAgent(k, (*agent.Agent).Policy))
	wire.Handle(m, events.Complete, whileAskerLives(k, onAgent(k, (*agent.Agent).Complete)))
	wire.Handle(m, events.GetModel, func(_ context.Context, name string) (events.Model, error) { return k.Models.Find(name, "") })

	wire.Handle(m, events.GetHistory, onAgent(k, (*agent.Agent).History))
	wire.Handle(m, events.RewriteHistory, onAgent(k, (*agent.Agent).Rewrite))
	wire.Handle(m, events.ReadJournal, k.readJournal)
	wire.Handle(m, events.Record, onAgent(k, (*agent.Agent).Record))

	wire.Handle(m, events.AskQuestion, whileAskerLives(k, onAgent(k, (*agent.Agent).Ask)))
	wire.Handle(m, events.Show, k.show)
	wire.Handle(m, events.Measure, k.measure)
	wire.Handle(m, events.Consult, k.consult)
	wire.Handle(m, events.AddMasks, func(_ context.Context, secrets []string) (none, error) {
		k.Mask.Add(secrets...)
		return none{}, nil
	})
	wire.Handle(m, events.Offer, func(ctx context.Context, manifest events.Manifest) (none, error) {
		return none{}, k.Host.Offer(wire.Addressee(ctx), manifest)
	})
	wire.Handle(m, events.GetStatus, func(context.Context, none) (events.Status, error) {
		return events.Status{Plugins: k.Host.Status(), Notices: k.Notices()}, nil
	})
	for verb, handle := range m {
		m[verb] = grantedOnly(k, handle)
	}
	return m
}

// grantedOnly spares the kernel what a client had sent before it lost its grant,
// which after a flood is a great deal.
func grantedOnly(k *Kernel, handle wire.Handler) wire.Handler {
	return func(ctx context.Context, request []byte) ([]byte, error) {
		if k.Bus.RoleOf(wire.Addressee(ctx)) == bus.Observer {
			return nil, events.Errorf(events.CodeDenied, "this client may make no more requests")
		}
		return handle(ctx, request)
	}
}

func onAgent[In interface{ About() events.Ref }, Out any](k *Kernel, handle func(*agent.Agent, context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (out Out, err error) {
		a, err := k.agent(in.About())
		if err != nil {
			return out, err
		}
		return handle(a, ctx, in)
	}
}

// whileAskerLives is for requests that cost money or attention, and whose only
// effect is their answer.
func whileAskerLives[In, Out any](k *Kernel, handle func(context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (Out, error) {
		ctx, cancel := k.Host.WhileUp(ctx, wire.Addressee(ctx))
		defer cancel()
		return handle(ctx, in)
	}
}

func frontEndOnly[In, Out any](k *Kernel, handle func(context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (out Out, err error) {
		if k.Bus.RoleOf(wire.Addressee(ctx)) != bus.FrontEnd {
			return out, events.Errorf(events.CodeDenied, "only a front end may make this request")
		}
		return handle(ctx, in)
	}
}

func (k *Kernel) show(ctx context.Context, r events.ShowRequest) (none, error) {
	e := &events.Event{Name: events.Shown, Plugin: wire.Addressee(ctx), Slot: r.Slot, Text: r.Text, ToolUseID: r.ToolUseID}
	if r.SessionID != "" {
		a, err := k.agent(r.Ref)
		if err != nil {
			return none{}, err
		}
		e.Scope = a.Scope()
	}
	k.Announce(e)
	return none{}, nil
}

func (k *Kernel) measure(ctx context.Context, m events.Measurement) (none, error) {
	if k.meter == nil {
		return none{}, nil
	}
	return none{}, k.meter.Measure(wire.Addressee(ctx), m)
}

func (k *Kernel) consult(ctx context.Context, e events.Event) (events.Verdict, error) {
	if slices.Contains(events.Reserved, e.Name) {
		return events.Verdict{}, events.Errorf(events.CodeInvalid, "%s is a point of the kernel's", e.Name)
	}
	if a, err := k.agent(e.Ref); err == nil && e.Cwd == "" {
		e.Scope = a.Scope()
	}
	e.Plugin = wire.Addressee(ctx)
	return k.Consult(ctx, &e), nil
}
