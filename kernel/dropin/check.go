package dropin

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/kernel/host"
)

const (
	answerLimit = 10 * time.Second
	// shutdownLimit is how long go-plugin waits before it kills a plugin.
	shutdownLimit = 2 * time.Second
)

// A Finding is the outcome of one part of the conformance test.
type Finding struct {
	Claim string
	// Fault is nil if the claim holds. Otherwise Advice says what to change.
	Fault  error
	Advice string
}

type probe struct {
	claim, advice string
	run           func(context.Context, *trial) error
	ends          bool // the trial
}

var probes = []probe{
	{claim: "its offers can be used", advice: "See Manifest in docs/protocol.md.", run: usable},
	{
		claim:  "it refuses a tool that it lacks",
		advice: `Subscribe to verboo.plugin.<bus.name>.* and flush before Start returns. Reply to a failure with {"error": {"message": "..."}}.`,
		run:    refuses(string(events.RunTool), `{"session_id":"check","tool_name":"NoSuchTool","tool_input":{}}`),
	},
	{claim: "it refuses an unknown verb", advice: "Every request needs a reply, or verboo waits for its time-out.", run: refuses("nonsense", `{}`)},
	{claim: "it refuses a request that is no JSON", advice: "Catch every error in a handler, and reply with it.", run: refuses(string(events.RunTool), `{"`)},
	{claim: "it takes a large request", advice: "A request may have 32 MB. Raise your NATS client's limits.", run: large},
	{claim: "it survives a cancellation", advice: "A message with the verb cancel has no body and wants no reply.", run: cancellation},
	{claim: "it supplies its contexts", advice: "A context with neither text nor file is asked for with the verb context.", run: contexts},
	{claim: "it exits when asked", advice: "Exit on /plugin.GRPCController/Shutdown, or every run of verboo ends two seconds late.", run: shutdown, ends: true},
	{claim: "it exits when the bus closes", advice: "Turn reconnecting off, and exit when the connection closes.", run: busLoss, ends: true},
}

// Check runs a file through the protocol. It calls none of the plugin's tools,
// commands, guards or subscriptions, since those may have effects.
func Check(ctx context.Context, f File, setup events.Setup, o host.Options) (events.Manifest, []Finding) {
	setup.Probe = events.ProbeConfigure
	start := func() (*trial, error) { return startTrial(ctx, f, setup, o) }
	t, err := start()
	findings := []Finding{{
		"it starts, and returns a sound manifest", err,
		fmt.Sprintf("A plugin prints 1|%d|unix|SOCKET|grpc as its first line, and serves /verboo.Plugin/Start there. See docs/protocol.md.", events.ProtocolVersion),
	}}
	if err != nil {
		return events.Manifest{}, findings
	}
	manifest := t.manifest
	for _, p := range probes {
		if t == nil {
			if t, err = start(); err != nil {
				return manifest, append(findings, Finding{"it starts again", err, "verboo starts a plugin many times, and several at once."})
			}
		}
		limited, cancel := context.WithTimeout(ctx, answerLimit)
		err := p.run(limited, t)
		cancel()
		findings = append(findings, Finding{p.claim, err, p.advice})
		if err != nil || p.ends { // so that one fault does not cause the next
			t.kill()
			t.Close()
			t = nil
		}
	}
	return manifest, findings
}

func usable(_ context.Context, t *trial) error {
	m := t.manifest
	var faults []error
	fault := func(bad bool, format string, args ...any) {
		if bad {
			faults = append(faults, fmt.Errorf(format, args...))
		}
	}
	fault(len(m.Tools)+len(m.Commands)+len(m.Contexts)+len(m.Guards)+len(m.Subscriptions) == 0 && !m.Eager && !m.Configures,
		"it offers nothing and is not eager, so it would never run")
	for _, tool := range m.Tools {
		fault(tool.Description == "", "the tool %s has no description for the model", tool.Name)
		var schema struct {
			Properties map[string]struct{} `json:"properties"`
		}
		if wire.Unmarshal(tool.Schema, &schema) != nil {
			continue
		}
		for _, argument := range []string{tool.Touches.Reads, tool.Touches.Writes, tool.Touches.Runs, tool.Touches.Reaches, tool.Touches.Names} {
			_, known := schema.Properties[argument]
			fault(argument != "" && !known, "the tool %s touches %q, which is none of its arguments", tool.Name, argument)
		}
	}
	for _, c := range m.Commands {
		fault(!c.Slash && !c.Subcommand && !c.Mention, "the command %s sets neither slash nor subcommand", c.Name)
	}
	for _, g := range m.Guards {
		fault(len(g.Events) == 0, "a guard names no events")
	}
	for _, s := range m.Subscriptions {
		fault(len(s.Events) == 0, "a subscription names no events")
	}
	return errors.Join(faults...)
}

func (t *trial) subject(verb string) string {
	return events.PluginSubject(t.manifest.Name) + "." + verb
}

func refuses(verb, body string) func(context.Context, *trial) error {
	return func(ctx context.Context, t *trial) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(t.alive, cancel)()
		msg, err := t.Conn.RequestWithContext(ctx, t.subject(verb), []byte(body))
		var reply events.Reply[events.None]
		switch {
		case t.alive.Err() != nil:
			return context.Cause(t.alive)
		case errors.Is(err, nats.ErrNoResponders):
			return fmt.Errorf("it does not subscribe to %s", t.subject(verb))
		case err != nil:
			return fmt.Errorf("no reply came within %v", answerLimit)
		case wire.Unmarshal(msg.Data, &reply) != nil || reply.Error == nil || reply.Error.Message == "":
			return fmt.Errorf("it replied %.200q", msg.Data)
		}
		return nil
	}
}

func large(ctx context.Context, t *trial) error {
	return refuses("nonsense", `{"text":"`+strings.Repeat("x", 2<<20)+`"}`)(ctx, t)
}

func cancellation(ctx context.Context, t *trial) error {
	if err := t.Conn.PublishMsg(&nats.Msg{Subject: t.subject(events.Cancel), Header: nats.Header{events.CallHeader: {"check-1"}}}); err != nil {
		return err
	}
	return refuses("nonsense", `{}`)(ctx, t)
}

func contexts(ctx context.Context, t *trial) error {
	scope := events.Scope{Ref: events.Ref{SessionID: "check", AgentID: events.MainAgent}, Cwd: t.cwd}
	for _, c := range t.Offers().Contexts {
		if c.Text != "" || c.File != "" {
			continue
		}
		asked := time.Now()
		_, err := c.Ask(ctx, events.ContextCall{Scope: scope})
		if c.TimeoutMs == 0 && !c.Recap && time.Since(asked) > host.Patience {
			return fmt.Errorf("context %s took over %v, and sets no timeout_ms", c.Name, host.Patience)
		}
		// Other errors may only mean that there is no session to ask about.
		if err != nil && (ctx.Err() != nil || t.alive.Err() != nil || events.CodeOf(err) == events.CodeNotFound) {
			return fmt.Errorf("context %s: %w", c.Name, err)
		}
	}
	return nil
}

func shutdown(_ context.Context, t *trial) error {
	asked := time.Now()
	t.Close()
	if time.Since(asked) >= shutdownLimit {
		return errors.New("it had to be killed")
	}
	return nil
}

func busLoss(ctx context.Context, t *trial) error {
	t.Bus.Close()
	select {
	case <-t.alive.Done():
		return nil
	case <-ctx.Done():
		return fmt.Errorf("it still ran after %v", answerLimit)
	}
}
