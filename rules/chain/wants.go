package chain

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/events"
)

// Wants returns the events that some rule may match or count, and an expression
// that is true of those and of few others. Its size does not grow with the
// number of rules.
func (c *Config) Wants() (names []events.Name, expression string) {
	names = slices.Sorted(maps.Keys(c.active))
	clauses := []string{"false"}
	for _, name := range names {
		for _, outcome := range outcomes {
			tools, wanted := c.toolsWanted(name, outcome)
			if !wanted {
				continue
			}
			clause := fmt.Sprintf("hook_event_name == %q && outcome == %q", name, outcome)
			if outcome == events.Unknown {
				clause = fmt.Sprintf(`hook_event_name == %q && outcome in ["", %q]`, name, outcome)
			}
			if len(tools) > 0 {
				clause += " && tool_name in [" + join(tools) + "]"
			}
			clauses = append(clauses, clause)
		}
	}
	return names, strings.Join(clauses, " || ")
}

// toolsWanted returns, in quotes, the tools that a trigger's rules are limited to, if they all are.
func (c *Config) toolsWanted(name events.Name, outcome events.Outcome) (tools []string, wanted bool) {
	for _, r := range c.active[name] {
		if !r.accepts(outcome) {
			continue
		}
		if len(r.toolNames) == 0 || r.lookback > 0 {
			return nil, true
		}
		for _, tool := range r.toolNames {
			tools = append(tools, strconv.Quote(tool))
		}
	}
	slices.Sort(tools)
	return slices.Compact(tools), len(tools) > 0
}

// Lookback returns for how long some rule's seen counts e, or zero if none does.
func (c *Config) Lookback(e *events.Event) time.Duration {
	var longest time.Duration
	for _, r := range c.sieves[e.Name].counting {
		if r.lookback > longest && r.accepts(OutcomeOf(e)) {
			longest = r.lookback
		}
	}
	return longest
}
