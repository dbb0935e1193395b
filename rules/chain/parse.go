package chain

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/tailscale/hujson"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/userjson"
)

const (
	defaultDepth  = 2
	deepest       = 10
	defaultWindow = 30 * time.Second
	maxWindow     = 366 * 24 * time.Hour
)

// defaults are what a file sets for all its rules.
type defaults struct {
	depth           int64
	cooldown, dedup time.Duration
}

// Parse reads a rule file and returns all its problems, in the file's order.
// The Config is nil unless they are only warnings.
func Parse(file events.Setting) (*Config, []Problem) {
	root, err := hujson.Parse(file.Value)
	if err != nil {
		return nil, []Problem{{Place: file.File, Message: err.Error()}}
	}
	var problems []Problem
	config := parseConfig(node{value: root.Value, offset: root.StartOffset, problems: &problems})
	config.file = file
	slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Compare(a.offset, b.offset) })
	for i, p := range problems {
		problems[i].Place = userjson.Place(file, int64(p.offset))
		if !p.Warning {
			config = nil
		}
	}
	return config, problems
}

// ProblemIn places a fault that only the caller can see, such as a name that nothing answers to.
func (c *Config) ProblemIn(a *Action, warning bool, message string) Problem {
	return Problem{Place: userjson.Place(c.file, int64(a.offset)), Path: a.path, Message: message, Warning: warning}
}

func parseConfig(root node) *Config {
	o := root.object()
	if nested, ok := o.members["hookChains"]; ok {
		if beside := o.get("rules"); beside.present() {
			beside.fail(`cannot stand beside "hookChains"; move it inside`)
		}
		o = nested.object()
	}
	defer o.close()
	if version := o.get("version"); version.is("0", "1") && version.value.(hujson.Literal).Float() != 1 {
		version.fail("must be 1")
	}
	c := &Config{Enabled: o.get("enabled").flag(true), active: map[events.Name][]*Rule{}}
	d := defaults{
		depth:    o.get("maxChainDepth").number(defaultDepth, 0, deepest),
		cooldown: o.get("defaultCooldownMs").millis(defaultWindow),
		dedup:    o.get("defaultDedupWindowMs").millis(defaultWindow),
	}
	rules, taken := o.get("rules").list(), ids{}
	for _, n := range rules {
		r := parseRule(n.object(), d, taken)
		c.Rules = append(c.Rules, r)
		if c.Enabled && r.Enabled {
			c.active[r.Event] = append(c.active[r.Event], r)
		}
	}
	c.sieves = map[events.Name]sieve{}
	for name, active := range c.active {
		c.sieves[name] = newSieve(active)
	}
	if r := c.blindToTimeouts(); r != nil {
		rules[slices.Index(c.Rules, r)].warn(`no rule covers a task that times out; write "outcomes": ["failed", "timeout"]`)
	}
	return c
}

// ids keeps ids apart, since cooldowns and repeats are told by them. It holds
// where each was first used.
type ids map[string]string

func (taken ids) claim(n node, id string) string {
	if first, twice := taken[id]; twice && id != "" {
		n.fail("%q is already taken by %s", id, first)
	}
	taken[id] = n.path
	return id
}

func parseRule(o *object, d defaults, taken ids) *Rule {
	defer o.close()
	id := o.need("id")
	r := &Rule{ID: taken.claim(id, id.name()), Enabled: o.get("enabled").flag(true)}
	r.parseTrigger(o.need("trigger").object())
	r.parseCondition(o.get("condition").object())
	if r.Event == Settled { // one chain's ending must not silence another's
		d.cooldown = 0
	}
	r.Cooldown = o.get("cooldownMs").millis(d.cooldown)
	dedup := o.get("dedupWindowMs").millis(d.dedup)

	depth := o.get("maxDepth")
	own := depth.number(d.depth, 0, deepest)
	r.MaxDepth = int(min(own, d.depth))
	switch {
	case r.Event == Settled:
	case own > d.depth:
		depth.warn("has no effect above maxChainDepth, which is %d", d.depth)
	case own == 0:
		depth.warn("the rule can never fire with a depth limit of 0")
	}

	actions, actionIDs := o.need("actions"), ids{}
	for i, n := range actions.list() {
		r.Actions = append(r.Actions, r.parseAction(n.object(), i, dedup, actionIDs))
	}
	if list, ok := actions.value.(*hujson.Array); ok && len(list.Elements) == 0 {
		actions.fail("needs at least one action")
	}
	return r
}

func (r *Rule) parseTrigger(o *object) {
	defer o.close()
	event := o.need("event")
	if name := events.Name(event.name()); slices.Contains(foreignEvents, name) {
		r.Event = name
		event.warn("verboo itself does not record %s, so the rule fires only if a plugin does", name)
	} else if name != "" {
		r.Event = oneOf(event, lifecycle...)
	}

	one, many := o.get("outcome"), o.get("outcomes")
	given := many.list()
	if one.present() {
		given = append(given, one)
		if many.present() {
			many.fail(`give "outcome" or "outcomes", not both`)
		}
	}
	for _, n := range given {
		if outcome := oneOf(n, outcomes...); outcome != "" {
			r.Outcomes = append(r.Outcomes, outcome)
		}
	}
	r.lintTrigger(o.node)
}

func (r *Rule) parseAction(o *object, index int, dedup time.Duration, taken ids) *Action {
	kind, id := o.need("type"), o.get("id")
	a := &Action{
		Type:        oneOf(kind, Spawn, Notify, Warm),
		ID:          taken.claim(id, cmp.Or(id.name(), "#"+strconv.Itoa(index+1))),
		Enabled:     o.get("enabled").flag(true),
		DedupWindow: o.get("dedupWindowMs").millis(dedup),
		path:        o.path, offset: o.offset,
	}
	switch a.Type {
	case Spawn:
		a.Description, a.PromptTemplate = o.get("description").template(), o.get("promptTemplate").template()
		a.AgentType, a.Model = o.get("agentType").name(), o.get("model").name()
		a.Isolation = oneOf(o.get("isolation"), "worktree", "remote")
		if r.Event == Settled {
			kind.fail("a rule on %s cannot spawn: the chain is over", Settled)
		}
	case Notify:
		a.TeamName, a.Recipients = o.get("teamName").name(), o.get("recipients").names()
		a.Summary, a.MessageTemplate = o.get("summary").template(), o.get("messageTemplate").template()
	case Warm:
		a.CreateEnvironment = o.get("createDefaultEnvironmentIfMissing").flag(false)
	default:
		return a // which keys belong depends on the type
	}
	o.close()
	return a
}
