// Package mcp connects Model Context Protocol servers, and offers their tools,
// prompts and resources as its own.
package mcp

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// startWait is how long after the start a prompt still waits for servers.
const startWait = 2 * time.Second

type plugin struct {
	setup   events.Setup
	servers []*server
	base    sdk.Offers // what does not depend on any server's answer

	// Set by run, before it closes started.
	ctx  context.Context
	host *sdk.Host

	started    chan struct{}
	settled    chan struct{} // closed when no prompt need wait any more
	background sync.WaitGroup

	publishing sync.Mutex
}

// New returns the plugin.
func New() *sdk.Plugin {
	p := &plugin{started: make(chan struct{}), settled: make(chan struct{})}
	return &sdk.Plugin{
		Name:        "mcp",
		Description: "Connects Model Context Protocol servers",
		Flags:       []events.Flag{{Name: configFlag, Usage: "also use the MCP servers in this `file`"}},
		Settings:    []events.SettingKey{{Key: settingsKey, NeedsTrust: true}},
		TrustFiles:  []string{projectFile},
		Offers: sdk.Offers{Commands: []sdk.Command{{
			Command: events.Command{
				Name: "mcp", Description: "List, add and remove MCP servers", Hint: "[list|add|remove|restart]",
				Help: help, Slash: true, Subcommand: true,
			},
			Run: p.command,
		}}},
		Configure: p.configure,
		Diagnose:  p.diagnose,
		Run:       p.run,
	}
}

func (p *plugin) configure(setup events.Setup, offers *sdk.Offers) error {
	entries, err := readEntries(setup)
	if err != nil {
		return err
	}
	p.setup = setup
	for _, e := range entries {
		s := &server{entry: e, owner: p}
		p.servers = append(p.servers, s)
		if e.Disabled {
			continue
		}
		var secrets []string
		if s.resolved, secrets, err = e.resolve(setup); err != nil {
			s.fault = fmt.Errorf("%s: %w", e.place, err)
		}
		offers.Masks = append(offers.Masks, secrets...)
		offers.Eager = setup.Subcommand == ""
	}
	if offers.Eager {
		// A terminal opens at once, and its first prompt waits. Without one, the
		// session waits, since its prompt may be a server's command.
		offers.Guards = []sdk.Guard{{
			Guard: events.Guard{
				Events: []events.Name{events.SessionStart, events.UserPromptSubmit},
				Filter: `interactive == (hook_event_name == "UserPromptSubmit")`,
			},
			Judge: p.awaitServers,
		}}
	}
	p.base = *offers
	return nil
}

func (p *plugin) run(ctx context.Context, host *sdk.Host) {
	p.ctx, p.host = ctx, host
	for _, s := range p.enabled() {
		s.catalog = loadCatalog(s.catalogPath())
		if secrets := s.resolved.secrets(p.setup.UserHome); secrets != nil {
			_, _ = sdk.Request(ctx, host.Client, events.AddMasks, secrets) // fails only if the kernel has ended
		}
	}
	close(p.started)
	if p.base.Eager {
		waiting, cancel := context.WithTimeout(ctx, startWait)
		p.publish()
		p.connectAll(waiting)
		cancel()
	}
	close(p.settled)
	<-ctx.Done()
	p.background.Wait()
}

func (p *plugin) enabled() []*server {
	return slices.DeleteFunc(slices.Clone(p.servers), func(s *server) bool { return s.Disabled })
}

// connectAll returns when each server has connected or failed, or ctx ends. It
// has an error, or nil, for each one that is enabled.
func (p *plugin) connectAll(ctx context.Context) (errs []error) {
	var attempts []*connection
	for _, s := range p.enabled() {
		attempts = append(attempts, s.connection())
	}
	for _, c := range attempts {
		errs = append(errs, c.await(ctx))
	}
	return errs
}

func (p *plugin) awaitServers(ctx context.Context, _ *sdk.Host, _ *events.Event) (events.Verdict, error) {
	select {
	case <-p.settled:
	case <-ctx.Done():
	}
	return events.Verdict{}, nil
}

// failed tells the user of a server that could not be connected. Its tools stay
// on offer, so that a call can try again.
func (p *plugin) failed(s *server, cause error) {
	notice := fmt.Sprintf("MCP server %s did not connect: %v", s.name, cause)
	p.publishing.Lock()
	if !slices.Contains(p.base.Notices, notice) {
		p.base.Notices = append(p.base.Notices, notice)
	}
	p.publishing.Unlock()
	p.publish()
}

// publish offers what the servers have now.
func (p *plugin) publish() {
	p.publishing.Lock()
	defer p.publishing.Unlock()
	if !p.base.Eager {
		return
	}
	offers, names := p.base, namer{}
	offers.Commands = slices.Clone(offers.Commands)
	for _, s := range p.enabled() {
		s.offer(&offers, names)
	}
	if err := p.host.Offer(p.ctx, offers); err != nil {
		p.host.Show(p.ctx, events.Ref{}, events.SlotNotice, fmt.Sprintf("the MCP servers' tools cannot be offered: %v", err))
	}
}
