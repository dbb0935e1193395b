package chain

import (
	"slices"

	"github.com/verboo-kernel/verboo/events"
)

// lifecycle lists the events that can trigger a rule.
var lifecycle = []events.Name{
	events.TaskCompleted, events.PostToolUseFailure, Settled,
	events.SessionStart, events.SessionEnd, events.AgentSpawned, events.TaskStarted, events.UserPromptSubmit,
	events.PreToolUse, events.PostToolUse, events.ToolRefused, events.ModelReplied, events.ModelFailed,
	events.Stop, events.HistoryRewritten, events.ModeChanged, events.SettingChanged,
}

// foreignEvents are hook events of other agents. A file that names one still loads.
var foreignEvents = []events.Name{
	"ConfigChange", "CwdChanged", "Elicitation", "ElicitationResult", "FileChanged", "InstructionsLoaded",
	"Notification", "PermissionDenied", "PermissionRequest", "PostCompact", "PreCompact", "Setup", "StopFailure",
	"SubagentStart", "SubagentStop", "TaskCreated", "TeammateIdle", "WorktreeCreate", "WorktreeRemove",
}

// outcomesOf returns the outcomes that an event can have, or nil if any may be.
func outcomesOf(name events.Name) []events.Outcome {
	switch name {
	case events.PostToolUse:
		return []events.Outcome{events.Success}
	case events.PostToolUseFailure:
		return []events.Outcome{events.Failed, events.Unknown}
	case Settled:
		return []events.Outcome{events.Success, events.Failed}
	case events.SessionStart, events.AgentSpawned, events.TaskStarted, events.UserPromptSubmit, events.PreToolUse, events.Stop:
		return []events.Outcome{events.Unknown}
	}
	return nil
}

func (r *Rule) lintTrigger(n node) {
	possible := outcomesOf(r.Event)
	switch {
	case r.Event == events.PostToolUseFailure && slices.Contains(r.Outcomes, events.Timeout) && !r.accepts(events.Failed):
		n.warn(`a tool that times out has the outcome "failed"; match it with "errorIncludes": ["timeout"]`)
	case possible != nil && !slices.ContainsFunc(possible, r.accepts):
		n.warn("can never hold: the outcome of %s is one of: %s", r.Event, join(possible))
	}
}

func (r *Rule) lintCondition(tools, statuses, includes node) {
	if !slices.Contains(lifecycle, r.Event) {
		return
	}
	if len(r.toolNames) > 0 && r.namesNoTool() {
		tools.warn("can never hold: %s names no tool", r.Event)
	}
	possible := r.possibleStatuses()
	reachable := func(status string) bool { return slices.Contains(possible, status) }
	switch {
	case len(r.taskStatuses) == 0 || slices.ContainsFunc(r.taskStatuses, reachable):
	case len(possible) == 0:
		statuses.warn("can never hold: %s has no task status", r.Event)
	default:
		statuses.warn("can never hold: with this trigger the status is one of: %s", join(possible))
	}
	onlySuccess := r.Event == events.PostToolUse || slices.Equal(r.Outcomes, []events.Outcome{events.Success})
	if len(r.errorIncludes) > 0 && onlySuccess {
		includes.warn("can never hold: a success has no error")
	}
}

func (r *Rule) possibleStatuses() []string {
	var possible []string
	add := func(event events.Name, outcome events.Outcome, statuses ...string) {
		if r.Event == event && r.accepts(outcome) {
			possible = append(possible, statuses...)
		}
	}
	add(events.TaskCompleted, events.Success, "completed")
	for _, outcome := range []events.Outcome{events.Failed, events.Timeout, events.Unknown} {
		add(events.TaskCompleted, outcome, string(outcome))
	}
	add(Settled, events.Success, Recovered)
	add(Settled, events.Failed, GaveUp, Suppressed)
	return possible
}

// blindToTimeouts returns the first rule for failed tasks, if there is none for
// tasks that time out.
func (c *Config) blindToTimeouts() *Rule {
	var first *Rule
	for _, r := range c.active[events.TaskCompleted] {
		if r.accepts(events.Timeout) && allows(r.taskStatuses, string(events.Timeout)) {
			return nil
		}
		if first == nil && r.accepts(events.Failed) {
			first = r
		}
	}
	return first
}

// excludes reports whether no event that the rule accepts has that value in that field.
func (r *Rule) excludes(field, value string) bool {
	switch field {
	case "hook_event_name":
		return value != string(r.Event)
	case "outcome":
		return !r.accepts(events.Outcome(value))
	case "tool_name":
		return value != "" && r.namesNoTool() || !allows(r.toolNames, value)
	}
	return false
}

func (r *Rule) namesNoTool() bool {
	aboutTools := []events.Name{events.PreToolUse, events.PostToolUse, events.PostToolUseFailure, events.ToolRefused}
	return slices.Contains(lifecycle, r.Event) && !slices.Contains(aboutTools, r.Event)
}
