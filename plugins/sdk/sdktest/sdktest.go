// Package sdktest runs a plugin on a real bus under the real plugin host, so that
// its filters, schemas and JSON are tested with its handlers. The test plays the
// rest of the kernel: it makes the calls, and answers the plugin's requests.
package sdktest

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/kernel/host"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// A Bench holds one running plugin.
type Bench struct {
	// Scope goes with each call. Its Cwd is a folder of the test's own.
	Scope events.Scope

	t    testing.TB
	host *host.Host

	mu    sync.Mutex
	shown []string
}

// An Answer is the test's handler for one of the kernel's verbs.
type Answer func(wire.Mux)

// On answers the plugin's requests of one kind. Offer and Show are answered
// already, and any other request fails.
func On[Request, Result any](verb events.Verb[Request, Result], answer func(Request) (Result, error)) Answer {
	return func(mux wire.Mux) {
		wire.Handle(mux, verb, func(_ context.Context, r Request) (Result, error) { return answer(r) })
	}
}

// Start configures and starts p, and stops it when the test ends. Folders that
// setup leaves empty are temporary ones.
func Start(t testing.TB, p *sdk.Plugin, setup events.Setup, answers ...Answer) *Bench {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("start plugin %s: %v", p.Name, err)
		}
	}
	for _, dir := range []*string{&setup.Root, &setup.UserHome, &setup.Home, &setup.StateDir} {
		*dir = cmp.Or(*dir, t.TempDir())
	}
	setup.Cwd, p.Name = cmp.Or(setup.Cwd, setup.Root), cmp.Or(p.Name, "plugin")
	manifest, err := p.Prepare(setup)
	must(err)
	must(host.Check(manifest))
	b := &Bench{t: t, Scope: events.Scope{Ref: events.Ref{SessionID: "test", AgentID: events.MainAgent}, Cwd: setup.Cwd}}
	b.host, err = host.Alone(host.Options{Notice: b.show})
	must(err)
	t.Cleanup(b.host.Close)

	mux := wire.Mux{}
	On(events.Offer, func(m events.Manifest) (events.None, error) { return events.None{}, b.host.Offer(p.Name, m) })(mux)
	On(events.Show, func(r events.ShowRequest) (events.None, error) { b.show(r.Text); return events.None{}, nil })(mux)
	for _, answer := range answers {
		answer(mux)
	}
	stop, err := wire.Serve(context.Background(), b.host.Conn, events.KernelSubject(p.Name), mux)
	must(err)
	t.Cleanup(stop)

	b.host.Add(host.Source{Manifest: manifest, Setup: setup, Link: p.Start})
	_, _, err = b.host.Start(t.Context(), p.Name)
	must(err)
	return b
}

// Call runs a tool with arguments given as JSON. Arguments that do not fit the
// tool's schema are an error, as is the handler's.
func (b *Bench) Call(tool, arguments string) (events.ToolResult, error) {
	offered := b.host.Offers().Tool(tool)
	if offered == nil {
		return events.ToolResult{}, events.Errorf(events.CodeNotFound, "there is no tool %s", tool)
	}
	input, _, err := offered.Parse(json.RawMessage(arguments))
	if err != nil {
		return events.ToolResult{}, err
	}
	return offered.Run(b.t.Context(), events.ToolCall{Scope: b.Scope, ID: "call", Name: tool, Input: input})
}

// Command runs a slash command.
func (b *Bench) Command(name string, args ...string) (events.CommandResult, error) {
	return b.host.Offers().Run(b.t.Context(), events.CommandCall{Scope: b.Scope, Name: name, Args: args, Text: strings.Join(args, " ")})
}

// Context returns the text that the plugin supplies when it is asked for a context.
func (b *Bench) Context(name string) (string, error) {
	for _, c := range b.host.Offers().Contexts {
		if c.Name == name {
			return c.Ask(b.t.Context(), events.ContextCall{Scope: b.Scope})
		}
	}
	return "", events.Errorf(events.CodeNotFound, "there is no context %s", name)
}

// Guard asks the guards whose filters match e. Their amendments are written into it.
func (b *Bench) Guard(e *events.Event) events.Verdict {
	return b.host.Consult(b.t.Context(), b.scoped(e))
}

// Publish hands e to the subscriptions that match it, and waits for them.
func (b *Bench) Publish(e *events.Event) {
	b.host.Deliver(b.host.Route(b.scoped(e)), e, func(string, bool) {})
	b.host.Drain(time.Minute)
}

// Shown returns what the user would have seen so far.
func (b *Bench) Shown() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.shown)
}

func (b *Bench) show(text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.shown = append(b.shown, text)
}

func (b *Bench) scoped(e *events.Event) *events.Event {
	if e.SessionID == "" {
		e.Scope = b.Scope
	}
	return e
}
