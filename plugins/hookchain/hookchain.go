// Package hookchain runs the project's hook-chain rules: when something fails,
// it starts a fallback agent, tells the team, and records how the chain ended.
// Package rules/chain decides; this package reads the file, keeps the state and acts.
package hookchain

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/internal/remotework"
	"github.com/verboo-kernel/verboo/plugins/sdk"
	"github.com/verboo-kernel/verboo/rules/chain"
)

const (
	switchFlag = "hook-chains"

	decisionsMetric = "verboo_rule_decisions_total"
	actionsMetric   = "verboo_rule_actions_total"
	chainsMetric    = "verboo_chains_total"
)

// An engine is the plugin. It keeps nothing about a chain in memory, so that it
// can be killed at any moment.
type engine struct {
	source        *source
	first         *chain.Config // the rules that it started with
	store         store
	on            bool
	remoteAllowed bool
}

// New returns the plugin.
func New() *sdk.Plugin {
	g := &engine{}
	return &sdk.Plugin{
		Name:        "hookchain",
		Description: "Recovers from failures by the project's rules",
		Flags:       []events.Flag{{Name: switchFlag, Usage: "run the rules in " + defaultFile, Switch: true}},
		Settings:    []events.SettingKey{{Key: remotework.Key}},
		Offers:      sdk.Offers{Commands: g.commands()},
		Configure:   g.configure,
		Diagnose:    g.diagnose,
		Run:         g.watch,
	}
}

func (g *engine) configure(setup events.Setup, offers *sdk.Offers) (err error) {
	g.store = store{dir: filepath.Join(setup.StateDir, "hookchain")}
	g.source = newSource(setup.Project, g.store)
	g.on = chain.IsOn(setup.Flags[switchFlag]) || chain.IsOn(os.Getenv(chain.SwitchVariable))
	if !g.on || setup.Subcommand != "" {
		return nil
	}
	if g.remoteAllowed, err = remotework.Allowed(setup); err != nil {
		return err
	}
	// Only the plugin's own process has a bus. It may be a restart, which a
	// broken edit must not prevent.
	notices, err := g.source.open(setup.Bus.URL != "")
	if err != nil {
		return err
	}
	g.first = g.source.config
	*offers = g.offers(g.first)
	offers.Notices = notices
	return nil
}

// offers subscribes to what the rules want, to the ends of fallbacks, and to
// every failure: each delivery looks at the file first, so a rule that was saved
// a moment before a failure applies to it.
func (g *engine) offers(config *chain.Config) sdk.Offers {
	names, wanted := config.Wants()
	names = append(names, events.TaskCompleted, events.PostToolUseFailure)
	slices.Sort(names)
	filter := fmt.Sprintf(`outcome != %q && (hook_event_name == %q || hook_event_name == %q && (outcome != %q || stands_for != "") || %s)`,
		events.Cancelled, events.PostToolUseFailure, events.TaskCompleted, events.Success, wanted)
	var guards []sdk.Guard
	if actionsWithNames(config) != nil { // otherwise a session need not wait for the plugin to start
		guards = []sdk.Guard{{Guard: events.Guard{Events: []events.Name{events.SessionStart}}, Judge: g.checkNames}}
	}
	return sdk.Offers{
		Commands: g.commands(),
		Guards:   guards,
		Eager:    true,
		Subscriptions: []sdk.Subscription{{
			Subscription: events.Subscription{Events: slices.Compact(names), Filter: filter, Durable: true, Holds: true},
			Handle:       g.handle,
		}},
		Metrics: []events.Metric{
			{Name: decisionsMetric, Type: "counter", Labels: []string{"reason"}, Help: "Rules that matched an event: fired, or why they were skipped."},
			{Name: actionsMetric, Type: "counter", Labels: []string{"type", "reason"}, Help: "Actions of rules that fired, by what came of them."},
			{Name: chainsMetric, Type: "counter", Labels: []string{"status"}, Help: "Chains by how they ended."},
		},
	}
}

// current returns the rules as the file has them now.
func (g *engine) current(ctx context.Context, host *sdk.Host) *chain.Config {
	return g.source.refresh(func(config *chain.Config, news string) {
		if err := host.Offer(ctx, g.offers(config)); err != nil {
			news += fmt.Sprintf("\nNew triggers need a restart: %v", err)
		}
		for _, p := range unknownNames(ctx, host, config) {
			news += "\n" + p.String()
		}
		host.Show(ctx, events.Ref{}, events.SlotNotice, news)
	})
}
