package host

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/verboo-kernel/verboo/events"
)

// Offers is an index of all manifests at one moment. It never changes.
type Offers struct {
	Tools    []*Tool   // by name
	Contexts []Context // in the order of their plugins

	commands      []command
	guards        map[events.Name][]guard
	subscriptions []subscription
}

// A Context is a plugin's offer of text for the model.
type Context struct {
	events.Context
	plugin *plugin
}

type command struct {
	events.Command
	plugin *plugin
}

// index gives a name that two plugins offer to the first, and says so.
func index(plugins []*plugin) (o *Offers, clashes []string) {
	o = &Offers{guards: map[events.Name][]guard{}}
	owners := map[string]string{}
	free := func(what string, p *plugin) bool {
		if owner, taken := owners[what]; taken {
			clashes = append(clashes, fmt.Sprintf("plugin %s: its %s is passed over, since plugin %s has one", p.name, what, owner))
			return false
		}
		owners[what] = p.name
		return true
	}
	for _, p := range plugins {
		m := p.manifest.Load()
		for _, t := range m.Tools {
			if free("tool "+t.Name, p) {
				o.Tools = append(o.Tools, newTool(p, t))
			}
		}
		for _, c := range m.Commands {
			c.Slash = c.Slash && (c.Yields || free("command /"+c.Name, p))
			o.commands = append(o.commands, command{c, p})
		}
		for _, c := range m.Contexts {
			o.Contexts = append(o.Contexts, Context{c, p})
		}
		for i, g := range m.Guards {
			for _, name := range g.Events {
				o.guards[name] = append(o.guards[name], guard{g, p, i})
			}
		}
		for i, s := range m.Subscriptions {
			o.subscriptions = append(o.subscriptions, subscription{s, p, i})
		}
	}
	for i, c := range o.commands {
		o.commands[i].Slash = c.Slash && (!c.Yields || owners["command /"+c.Name] == "")
	}
	slices.SortFunc(o.Tools, func(a, b *Tool) int { return cmp.Compare(a.Name, b.Name) })
	for _, guards := range o.guards {
		slices.SortStableFunc(guards, func(a, b guard) int {
			return cmp.Or(cmp.Compare(a.Order, b.Order), cmp.Compare(a.plugin.name, b.plugin.name))
		})
	}
	return o, clashes
}

// Tool returns the tool of that name, or nil.
func (o *Offers) Tool(name string) *Tool {
	if i, ok := slices.BinarySearchFunc(o.Tools, name, func(t *Tool, name string) int { return cmp.Compare(t.Name, name) }); ok {
		return o.Tools[i]
	}
	return nil
}

// HasSlash reports whether /name is a command.
func (o *Offers) HasSlash(name string) bool {
	return slices.ContainsFunc(o.commands, func(c command) bool { return c.Slash && c.Name == name })
}

// Run runs a slash command or, without a session, a subcommand.
func (o *Offers) Run(ctx context.Context, c events.CommandCall) (events.CommandResult, error) {
	for _, offered := range o.commands {
		if offered.Name == c.Name && (offered.Slash && c.SessionID != "" || offered.Subcommand && c.SessionID == "") {
			return call(ctx, offered.plugin, events.NoTimeout, events.RunCommand, c)
		}
	}
	if slices.ContainsFunc(o.commands, func(offered command) bool { return offered.Mention && offered.Name == c.Name }) {
		return events.CommandResult{}, events.Errorf(events.CodeInvalid, "there is no command /%s; write @%[1]s in a message instead", c.Name)
	}
	return events.CommandResult{}, events.Errorf(events.CodeInvalid, "there is no command /%s", c.Name)
}

// ID tells this context from those of other plugins.
func (c Context) ID() string { return c.plugin.name + "." + c.Name }

// Ask has the plugin supply the text.
func (c Context) Ask(ctx context.Context, request events.ContextCall) (string, error) {
	request.Name = c.Name
	w := wait{offer: "context " + c.Name, limitMs: c.TimeoutMs, usual: Patience}
	if c.Recap {
		w.usual = callTimeout
	}
	return callOrGoOn(ctx, c.plugin, w, events.TakeContext, request)
}
