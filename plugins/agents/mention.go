package agents

import (
	"context"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// mentioned returns the agents that text calls by @name. Addresses, paths such
// as @reviewer.md, and code in backticks call nobody.
func (c catalog) mentioned(text string) (agents []*definition) {
	for i, prose := range strings.Split(text, "`") {
		if i%2 == 1 {
			continue
		}
		for word := range strings.FieldsSeq(prose) {
			name, called := strings.CutPrefix(strings.TrimLeft(word, `([{"'“‘`), "@")
			if name = strings.TrimRightFunc(name, outsideHandle); !called || name == "" || strings.ContainsFunc(name, outsideHandle) {
				continue
			}
			if d := c.find(name); d != nil && !slices.Contains(agents, d) {
				agents = append(agents, d)
			}
		}
	}
	return agents
}

// passOnMentions is for the mentions that cannot cast the turn: those of several
// agents, and those in a message that steers a turn which has begun.
func (p *plugin) passOnMentions(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	var names []string
	for _, d := range p.catalog.mentioned(e.Prompt) {
		names = append(names, d.stem)
	}
	if len(names) == 0 {
		return events.Verdict{}, nil
	}
	if len(names) == 1 {
		agents, err := host.List(ctx, e.Ref)
		if err != nil || !agents[0].Running {
			return events.Verdict{}, err
		}
	}
	return events.Verdict{Context: "The user called on these agents: " + strings.Join(names, ", ") +
		". Hand each its part with the Agent tool, as subagent_type."}, nil
}
