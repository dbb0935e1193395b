package hooks

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
)

const (
	sessionStart    = "SessionStart"
	afterCompaction = "compact" // a source of SessionStart

	// preCompact is consulted by whoever compacts, with the trigger in Data.
	preCompact events.Name = "PreCompact"

	mainAgent = `agent_id == "main"`
	// An agent that takes up the main task must pass the same Stop hooks.
	mainTask   = `depth == 0`
	workerTask = `depth > 0`
)

// An effect is what comes of a hook that blocks.
type effect int

const (
	refuses effect = iota
	tellsModel
	tellsUser
)

// A point is an event as hooks know it, and the guard that serves it.
type point struct {
	name   string
	event  events.Name
	filter string
	// subject gives what matchers are tried on, and field is its name in a
	// filter. A point without them ignores matchers.
	subject func(*events.Event) string
	field   string
	block   effect
	// plainContext makes output that is not JSON context for the model.
	plainContext bool
}

var points = sync.OnceValue(func() map[string]point {
	tool := func(e *events.Event) string { return e.ToolName }
	source := func(e *events.Event) string { return e.Source }
	reason := func(e *events.Event) string { return e.Reason }
	agentType := func(e *events.Event) string { return e.AgentType }
	all := map[string]point{}
	for _, p := range []point{
		{event: events.PreToolUse, subject: tool, field: "tool_name"},
		{event: events.PostToolUse, subject: tool, field: "tool_name", block: tellsModel},
		{event: events.PostToolUseFailure, subject: tool, field: "tool_name", block: tellsModel},
		{event: events.UserPromptSubmit, filter: mainAgent, plainContext: true},
		{event: events.Stop, filter: mainTask},
		{event: events.Stop, name: "SubagentStop", filter: workerTask, subject: agentType, field: "agent_type"},
		{event: events.TaskCompleted, filter: `outcome == "success"`},
		{event: events.SessionStart, subject: source, field: "source", block: tellsUser, plainContext: true},
		{event: events.SessionEnd, subject: reason, field: "reason", block: tellsUser},
		{event: preCompact, subject: triggerOf, field: "data.trigger"},
	} {
		p.name = cmp.Or(p.name, string(p.event))
		all[p.name] = p
	}
	return all
})

// triggerOf returns "manual" or "auto" for a compaction.
func triggerOf(e *events.Event) string {
	var data struct {
		Trigger string `json:"trigger"`
	}
	_ = wire.Unmarshal(e.Data, &data) // without a trigger, only hooks that match all run
	return data.Trigger
}

// filterFor has the host pass on only the events that one of hooks may match.
func (p point) filterFor(hooks []*hook) string {
	if p.subject == nil || slices.ContainsFunc(hooks, func(h *hook) bool { return h.matcher.matchesAll() }) {
		return p.filter
	}
	var alternatives []string
	for _, h := range hooks {
		alternatives = append(alternatives, h.matcher.conditions(p.field)...)
	}
	slices.Sort(alternatives)
	matched := strings.Join(slices.Compact(alternatives), " || ")
	if p.filter == "" {
		return matched
	}
	return p.filter + " && (" + matched + ")"
}
