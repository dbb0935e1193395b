// Package hooks runs the user's command hooks, which are written as for Claude
// Code. Each event that has hooks becomes a guard.
package hooks

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	hooksKey   = "hooks"
	disableKey = "disableAllHooks"
	// order puts hooks after the other guards, so that they see what will happen.
	order = 100
	// margin lets a hook's own time-out, with its better reason, come before the guard's.
	margin = 10 * time.Second
)

type plugin struct {
	setup      events.Setup
	hooks      map[string][]*hook // by event
	background *background
}

// New returns the plugin.
func New() *sdk.Plugin {
	p := &plugin{background: newBackground()}
	return &sdk.Plugin{
		Name:        "hooks",
		Description: "Runs command hooks in Claude Code's format",
		Settings:    []events.SettingKey{{Key: hooksKey, NeedsTrust: true, Claude: true}, {Key: disableKey, NeedsTrust: true, Claude: true}},
		Configure:   p.configure,
		Run:         func(ctx context.Context, _ *sdk.Host) { p.background.run(ctx) },
	}
}

func (p *plugin) configure(setup events.Setup, offers *sdk.Offers) error {
	var disabled bool
	if err := sdk.DecodeSettings(setup, disableKey, &disabled); err != nil || disabled || len(setup.Settings[hooksKey]) == 0 {
		return err
	}
	c, err := readConfig(setup.Settings[hooksKey])
	if err != nil {
		return err
	}
	p.setup, p.hooks = setup, c.hooks
	if len(c.unsupported) > 0 && setup.Subcommand == "" {
		offers.Notices = []string{"These hooks are not supported, and will not run: " + strings.Join(c.unsupported, ", ") + "."}
	}
	for _, name := range slices.Sorted(maps.Keys(p.hooks)) {
		offers.Guards = append(offers.Guards, p.guard(points()[name], p.hooks[name]))
	}
	if c.async {
		offers.Guards = append(offers.Guards, p.background.guard())
	}
	if slices.ContainsFunc(p.hooks[sessionStart], func(h *hook) bool { return h.matcher.matches(afterCompaction) }) {
		offers.Contexts = []sdk.Context{{Context: events.Context{Name: "hooks", Recap: true, Filter: mainAgent}, Take: p.recap}}
	}
	return nil
}

func (p *plugin) guard(at point, hooks []*hook) sdk.Guard {
	longest := slices.MaxFunc(hooks, func(a, b *hook) int { return cmp.Compare(a.timeout(), b.timeout()) }).timeout()
	return sdk.Guard{
		Guard: events.Guard{Events: []events.Name{at.event}, Filter: at.filterFor(hooks), Order: order, TimeoutMs: (longest + margin).Milliseconds()},
		Judge: func(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
			return p.fire(ctx, host, at, e)
		},
	}
}

// recap runs the SessionStart hooks that put context back after a compaction.
func (p *plugin) recap(ctx context.Context, host *sdk.Host, call events.ContextCall) (string, error) {
	verdict, err := p.fire(ctx, host, points()[sessionStart], &events.Event{Scope: call.Scope, Time: time.Now(), Source: afterCompaction})
	return verdict.Context, err
}

// fire runs the hooks that match e side by side, and joins their answers in the
// order of the settings.
func (p *plugin) fire(ctx context.Context, host *sdk.Host, at point, e *events.Event) (events.Verdict, error) {
	hooks, err := p.matching(ctx, host, at, e)
	if err != nil || len(hooks) == 0 {
		return events.Verdict{}, err
	}
	input := payload(at.name, e)
	answers := make([]answer, len(hooks))
	var running sync.WaitGroup
	for i, h := range hooks {
		ask := func(ctx context.Context) answer { return at.read(h, h.run(ctx, p.setup.Root, e.Cwd, input)) }
		if h.Async {
			p.background.start(host, e.Ref, ask)
			continue
		}
		running.Go(func() {
			if h.StatusMessage != "" {
				host.Show(ctx, e.Ref, events.SlotStatus, h.StatusMessage)
				defer host.Show(context.WithoutCancel(ctx), e.Ref, events.SlotStatus, "")
			}
			answers[i] = ask(ctx)
		})
	}
	running.Wait()
	if ctx.Err() != nil {
		return events.Verdict{}, context.Cause(ctx)
	}
	for _, a := range answers {
		a.show(ctx, host, e.Ref)
	}
	return at.join(answers), nil
}

// matching returns each command once, however many files or matchers name it.
func (p *plugin) matching(ctx context.Context, host *sdk.Host, at point, e *events.Event) ([]*hook, error) {
	var hooks []*hook
	for _, h := range p.hooks[at.name] {
		if at.subject != nil && !h.matcher.matches(at.subject(e)) || slices.ContainsFunc(hooks, h.repeats) {
			continue
		}
		holds, err := p.holds(ctx, host, h, e)
		if err != nil {
			return nil, fmt.Errorf("check %q for the hook %s: %w", h.If, h, err)
		}
		if holds {
			hooks = append(hooks, h)
		}
	}
	return hooks, nil
}
