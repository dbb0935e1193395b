package skills

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/queue"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

func (p *plugin) configure(setup events.Setup, offers *sdk.Offers) error {
	if setup.Subcommand != "" {
		return nil
	}
	p.offered = discover(setup, origin.read)
	p.atStart = map[string]*definition{}
	for _, d := range p.offered.definitions {
		p.atStart[d.path] = d
	}
	*offers = p.offers(p.offered)
	return nil
}

// rescan offers what the folders hold now. The project's trust was given to
// the files that it had at the start, so a newer one has none.
func (p *plugin) rescan(ctx context.Context, host *sdk.Host, _ *events.Event) (events.Verdict, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	setup := host.Setup
	setup.Trusted = false
	now := discover(setup, func(o origin) (*definition, error) {
		if known := p.atStart[o.path]; known != nil {
			return known.reread()
		}
		return o.read()
	})
	if reflect.DeepEqual(now, p.offered) {
		return events.Verdict{}, nil
	}
	err := host.Offer(ctx, p.offers(now))
	if err == nil {
		p.offered = now
	}
	return events.Verdict{}, err
}

func (p *plugin) offers(c catalog) sdk.Offers {
	offers := sdk.Offers{
		Notices: slices.Clone(c.faults),
		Guards: []sdk.Guard{{
			Guard: events.Guard{Events: []events.Name{events.UserPromptSubmit, events.CommandUnknown}, Filter: "interactive"},
			Judge: p.rescan,
		}, {
			Guard: events.Guard{Events: []events.Name{events.SessionStart}, Filter: queue.SessionFilter},
			Judge: p.rescan,
		}},
	}
	if i := slices.IndexFunc(c.definitions, func(d *definition) bool { return d.withheld }); i >= 0 {
		offers.Notices = append(offers.Notices, fmt.Sprintf(
			`allowed-tools does not count in commands and skills that are not trusted, such as /%s. Run "verboo trust" to review.`, c.definitions[i].name))
	}
	var skills skillList
	for _, d := range c.definitions {
		if d.forModel {
			skills = append(skills, d)
		}
		if d.forUser {
			offers.Commands = append(offers.Commands, sdk.Command{
				Command: events.Command{Name: d.name, Description: clip.Head(d.description, 200), Hint: d.hint, Slash: true},
				Run:     p.command(d),
			})
		}
	}
	if slices.ContainsFunc(c.definitions, func(d *definition) bool { return d.skill }) {
		offers.Contexts = []sdk.Context{{Context: events.Context{Name: "skills in use", Recap: true}, Take: p.recap}}
		offers.Subscriptions = []sdk.Subscription{p.invoked.Release()}
	}
	if len(skills) > 0 {
		load := func(ctx context.Context, call *sdk.Call, in loadInput) (events.ToolResult, error) {
			return p.load(ctx, call, skills, in)
		}
		// The list is part of the tool, so an agent that lacks the tool is spared it.
		offers.Tools = []sdk.Tool{{
			Name: "Skill", Description: skills.list(), Run: sdk.Typed(schema, load),
			Touches: events.Touches{Names: "skill", Effect: events.EffectNone}, TimeoutMs: events.NoTimeout,
		}}
	}
	return offers
}
