package agents

import (
	"context"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/internal/workers"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// mentioned returns the agents that text calls by @name. Addresses, paths such
// as @reviewer.md, and code in backticks call nobody.
func (c catalog) mentioned(text string) (agents []*definition) {
	for i, part := range strings.Split(text, "`") {
		if i%2 == 1 {
			continue
		}
		for word := range strings.FieldsSeq(part) {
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

// answerMentions gives the turn to the one agent that the user calls on. If there
// are several, or the main agent has a role or a mode to keep, it is told to delegate.
func (p *plugin) answerMentions(_ context.Context, _ *sdk.Host, e *events.Event) (events.Verdict, error) {
	var names []string
	for _, d := range p.catalog.mentioned(e.Prompt) {
		names = append(names, d.stem)
	}
	free := e.AgentID == events.MainAgent && e.Options[workers.AgentOption] == "" && e.Options[workers.DirectOnce] == "" && len(e.Modes) == 0
	switch {
	case len(names) == 0:
		return events.Verdict{}, nil
	case len(names) == 1 && free:
		return events.Verdict{Role: &events.Role{Name: names[0]}}, nil
	}
	return events.Verdict{Context: "The user called on these agents: " + strings.Join(names, ", ") + ". Delegate its part to each, if you can."}, nil
}
