package sdk

import (
	"context"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/handshake"
	"github.com/verboo-kernel/verboo/internal/wire"
)

// Serve runs p as this process's plugin, and exits when the kernel is gone.
func Serve(p *Plugin) {
	var running atomic.Pointer[func()]
	start := func(_ context.Context, setup events.Setup) (events.Manifest, error) {
		forgetHandshake()
		configures := p.Configure != nil
		p.Name = setup.Bus.Name
		if setup.Probe != "" {
			p.Run = nil
		}
		if setup.Probe == events.ProbeDeclare {
			p.Configure = nil
		}
		manifest, err := p.Prepare(setup)
		manifest.Configures = configures
		if err != nil {
			return manifest, err
		}
		lost := make(chan struct{})
		conn, err := wire.Connect(setup.Bus, nats.ClosedHandler(func(*nats.Conn) { close(lost) }))
		if err != nil {
			return manifest, err
		}
		stop, err := p.Start(conn, setup)
		if err != nil {
			return manifest, err
		}
		stop = sync.OnceFunc(stop)
		running.Store(&stop)
		go func() {
			<-lost
			stop()
			os.Exit(0)
		}()
		return manifest, nil
	}
	go exitIfAbandoned(os.Getppid(), func() bool { return running.Load() != nil })
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: handshake.Config,
		Plugins:         handshake.Plugins(start),
		GRPCServer:      plugin.DefaultGRPCServer,
		Logger:          hclog.NewNullLogger(),
	})
	if stop := running.Load(); stop != nil {
		(*stop)()
	}
}

// exitIfAbandoned covers the moments before the plugin is on the bus, when a
// kernel that is killed may not yet have told its warden of this process.
func exitIfAbandoned(kernel int, started func() bool) {
	for ; !started(); time.Sleep(100 * time.Millisecond) {
		if os.Getppid() != kernel {
			os.Exit(1)
		}
	}
}

// forgetHandshake keeps go-plugin's variables from the plugin's own children.
func forgetHandshake() {
	for _, name := range []string{
		handshake.Config.MagicCookieKey, "PLUGIN_MIN_PORT", "PLUGIN_MAX_PORT", "PLUGIN_PROTOCOL_VERSIONS", plugin.EnvUnixSocketDir,
	} {
		_ = os.Unsetenv(name) // cannot fail on Unix
	}
}

// Start serves a prepared plugin on conn. stop ends Run and the handlers, and
// waits for them.
func (p *Plugin) Start(conn *nats.Conn, setup events.Setup) (stop func(), err error) {
	host := &Host{Client: NewClient(conn), Setup: setup, plugin: p}
	host.offers.Store(&p.Offers)

	mux := wire.Mux{}
	wire.Handle(mux, events.RunTool, host.tool(func(t Tool) Handler { return t.Run }))
	wire.Handle(mux, events.PreviewTool, host.tool(func(t Tool) Handler { return t.Preview }))
	wire.Handle(mux, events.RunCommand, host.command)
	wire.Handle(mux, events.TakeContext, host.context)
	wire.Handle(mux, events.AskGuard, host.guard)
	wire.Handle(mux, events.Deliver, host.deliver)
	wire.Handle(mux, events.Diagnose, host.diagnose)

	ctx, cancel := context.WithCancel(context.Background())
	stopServing, err := wire.Serve(ctx, conn, events.PluginSubject(setup.Bus.Name), mux)
	if err != nil {
		cancel()
		return nil, err
	}
	var background sync.WaitGroup
	if p.Run != nil {
		background.Go(func() { p.Run(ctx, host) })
	}
	return func() {
		cancel()
		stopServing()
		background.Wait()
	}, nil
}

func (h *Host) tool(pick func(Tool) Handler) func(context.Context, events.ToolCall) (events.ToolResult, error) {
	return func(ctx context.Context, call events.ToolCall) (events.ToolResult, error) {
		tools := h.offers.Load().Tools
		i := slices.IndexFunc(tools, func(t Tool) bool { return t.Name == call.Name && pick(t).Handle != nil })
		if i < 0 {
			return events.ToolResult{}, h.lacks("tool " + call.Name)
		}
		return pick(tools[i]).Handle(ctx, &Call{ToolCall: call, Host: h})
	}
}

func (h *Host) command(ctx context.Context, call events.CommandCall) (events.CommandResult, error) {
	commands := h.offers.Load().Commands
	i := slices.IndexFunc(commands, func(c Command) bool { return c.Name == call.Name && c.Run != nil })
	if i < 0 {
		return events.CommandResult{}, h.lacks("command " + call.Name)
	}
	return commands[i].Run(ctx, h, call)
}

func (h *Host) context(ctx context.Context, call events.ContextCall) (string, error) {
	contexts := h.offers.Load().Contexts
	i := slices.IndexFunc(contexts, func(c Context) bool { return c.Name == call.Name && c.Take != nil })
	if i < 0 {
		return "", h.lacks("context " + call.Name)
	}
	return contexts[i].Take(ctx, h, call)
}

func (h *Host) guard(ctx context.Context, call events.EventCall) (events.Verdict, error) {
	g, ok := addressed(h.offers.Load().Guards, call.Index, func(g Guard) bool {
		return g.Filter == call.Filter && slices.Contains(g.Events, call.Event.Name)
	})
	if !ok {
		return events.Verdict{}, nil // it was withdrawn
	}
	return g.Judge(ctx, h, &call.Event)
}

func (h *Host) deliver(ctx context.Context, call events.EventCall) (events.None, error) {
	s, ok := addressed(h.offers.Load().Subscriptions, call.Index, func(s Subscription) bool {
		return s.Filter == call.Filter && (slices.Contains(s.Events, call.Event.Name) || slices.Contains(s.Events, "*"))
	})
	if !ok {
		return events.None{}, h.lacks("such subscription")
	}
	return events.None{}, s.Handle(ctx, h, &call.Event)
}

// addressed finds an offer that may have moved since the host chose it.
func addressed[Offer any](offers []Offer, index int, fits func(Offer) bool) (offer Offer, ok bool) {
	if index >= len(offers) || !fits(offers[index]) {
		if index = slices.IndexFunc(offers, fits); index < 0 {
			return offer, false
		}
	}
	return offers[index], true
}

func (h *Host) lacks(offer string) error {
	return events.Errorf(events.CodeNotFound, "plugin %s has no %s", h.plugin.Name, offer)
}
