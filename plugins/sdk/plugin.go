// Package sdk is for writing verboo plugins. Built-in plugins use nothing else.
//
// A plugin is a [Plugin] value: a name, and offers with their handlers. A
// drop-in passes it to [Serve], and is named after its file.
//
// Handlers run concurrently and for many sessions,
// so they take their folder from the call's Scope and key any state by its Ref.
package sdk

import (
	"context"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/userjson"
)

// A Plugin describes itself with the fields of [events.Manifest], and adds code.
type Plugin struct {
	Name        string
	Description string
	Flags       []events.Flag
	Settings    []events.SettingKey
	TrustFiles  []string
	Depends     []string
	PinnedFiles []string
	Offers

	// Configure, if set, is called before anything else, to read settings and
	// adjust the offers. An error stops verboo as bad settings do; a drop-in is
	// named and passed over instead.
	//
	// It must be quick and must start nothing: for a built-in plugin, the host
	// calls it too, to learn the offers without starting a process. Flags,
	// Settings, TrustFiles and subcommands are needed before it is called.
	Configure func(setup events.Setup, offers *Offers) error
	// Run, if set, works in the background while the plugin is up. It returns
	// soon after ctx ends, having released what the plugin holds.
	Run func(ctx context.Context, host *Host)
	// Diagnose, if set, supplies the plugin's checks to "verboo doctor". It must
	// spend no money and change nothing of the user's.
	Diagnose func(ctx context.Context, host *Host, scope events.Scope) []events.Finding
}

// Offers are what may depend on the project, and change while the plugin runs.
type Offers struct {
	Tools         []Tool
	Commands      []Command
	Contexts      []Context
	Guards        []Guard
	Subscriptions []Subscription
	Metrics       []events.Metric
	Masks         []string
	Notices       []string
	Eager         bool
}

// A Command handles /name or "verboo name".
type Command struct {
	events.Command
	Run func(ctx context.Context, host *Host, call events.CommandCall) (events.CommandResult, error)
}

// A Context supplies text for the model. Take is needed only without Text and File.
type Context struct {
	events.Context
	Take func(ctx context.Context, host *Host, call events.ContextCall) (string, error)
}

// A Guard judges events before they take effect.
type Guard struct {
	events.Guard
	Judge func(ctx context.Context, host *Host, e *events.Event) (events.Verdict, error)
}

// A Subscription handles events after they are recorded.
type Subscription struct {
	events.Subscription
	Handle func(ctx context.Context, host *Host, e *events.Event) error
}

// DecodeSettings fills v from each file's value for key, weakest first. It names
// the file and line of a fault, and refuses unknown keys.
func DecodeSettings[T any](setup events.Setup, key string, v *T) error {
	for _, s := range setup.Settings[key] {
		if err := userjson.Decode(s, v); err != nil {
			return err
		}
	}
	return nil
}

// Manifest describes the plugin as it stands.
func (p *Plugin) Manifest() events.Manifest { return p.manifest(&p.Offers) }

func (p *Plugin) manifest(o *Offers) events.Manifest {
	return events.Manifest{
		Name: p.Name, Description: p.Description, Flags: p.Flags, Settings: p.Settings, TrustFiles: p.TrustFiles, PinnedFiles: p.PinnedFiles,
		Depends: p.Depends, Metrics: o.Metrics, Masks: o.Masks, Notices: o.Notices, Eager: o.Eager, Diagnoses: p.Diagnose != nil,
		Tools:         each(o.Tools, Tool.declaration),
		Commands:      each(o.Commands, func(c Command) events.Command { return c.Command }),
		Contexts:      each(o.Contexts, func(c Context) events.Context { return c.Context }),
		Guards:        each(o.Guards, func(g Guard) events.Guard { return g.Guard }),
		Subscriptions: each(o.Subscriptions, func(s Subscription) events.Subscription { return s.Subscription }),
	}
}

// Prepare calls Configure, once, and returns the manifest that results.
func (p *Plugin) Prepare(setup events.Setup) (events.Manifest, error) {
	if configure := p.Configure; configure != nil {
		p.Configure = nil
		if err := configure(setup, &p.Offers); err != nil {
			return events.Manifest{}, err
		}
	}
	return p.Manifest(), nil
}

func each[From, To any](from []From, convert func(From) To) []To {
	var to []To
	for _, f := range from {
		to = append(to, convert(f))
	}
	return to
}
