package events

import (
	"cmp"
	"slices"
)

// A PermissionMode says what may run without asking.
type PermissionMode string

// Permission modes.
const (
	ModeDefault     PermissionMode = "default"
	ModeAcceptEdits PermissionMode = "acceptEdits"
	ModePlan        PermissionMode = "plan"
	// ModeSandbox accepts edits, and the commands of a tool that confines them.
	ModeSandbox PermissionMode = "sandbox"
	ModeBypass  PermissionMode = "bypassPermissions"
)

// PermissionModes lists them all.
var PermissionModes = []PermissionMode{ModeDefault, ModeAcceptEdits, ModePlan, ModeSandbox, ModeBypass}

// A Decision is an answer to "may this happen?". Empty means no opinion.
type Decision string

// Decisions.
const (
	Allow Decision = "allow"
	Ask   Decision = "ask"
	Deny  Decision = "deny"
)

// Stricter reports whether d outweighs other. Any decision outweighs none.
func (d Decision) Stricter(other Decision) bool {
	rising := []Decision{Allow, Ask, Deny}
	return slices.Index(rising, d) > slices.Index(rising, other)
}

// A Policy is the user's permission settings, merged. It binds every agent.
type Policy struct {
	Mode  PermissionMode `json:"mode,omitempty"` // that sessions start in
	Allow []Rule         `json:"allow,omitempty"`
	Ask   []Rule         `json:"ask,omitempty"`
	Deny  []Rule         `json:"deny,omitempty"`
	// Dirs count as part of the project.
	Dirs []string `json:"dirs,omitempty"`
	// Defaults apply where no rule does. AgentDefaults replace them by
	// category, for one agent type.
	Defaults      []Default            `json:"defaults,omitempty"`
	AgentDefaults map[string][]Default `json:"agent_defaults,omitempty"`
	// Roles, in the policy of one agent, are its own and those that it stands in for,
	// with only their names and defaults. What any of them denies is denied.
	Roles []Role `json:"roles,omitempty"`
}

// A Rule is written as in Claude Code, such as "Bash(go test *)".
type Rule struct {
	Text   string `json:"text"`
	Source string `json:"source,omitempty"` // the file or flag that it is from
	Base   string `json:"base,omitempty"`   // the folder that a leading "/" stands for
}

// A Default is one entry of aru's permission map. The last match wins.
type Default struct {
	Category string   `json:"category"`
	Pattern  string   `json:"pattern"`
	Decision Decision `json:"decision"`
}

// Limits narrow what an agent may do.
type Limits struct {
	// Tools are the only ones that the agent has; nil means all. Without takes
	// some away. Either may hold "*" wildcards. Workers inherit neither.
	Tools   []string `json:"tools,omitzero"`
	Without []string `json:"without,omitempty"`
	// ReadOnly refuses every call that may write, except to the paths that the
	// Writable globs match. Workers inherit both.
	ReadOnly bool     `json:"read_only,omitempty"`
	Writable []string `json:"writable,omitempty"`
}

// A Mode is a state that an agent enters and leaves.
type Mode struct {
	Name   string `json:"name"`
	Prompt string `json:"prompt,omitempty"`
	Limits
}

// A Role is who an agent is for the length of a task.
type Role struct {
	Name string `json:"name,omitempty"`
	// Prompt takes the place of the general instructions.
	Prompt string `json:"prompt,omitempty"`
	Limits
	// MaxToolCalls ends the task after so many calls and one last reply.
	MaxToolCalls int       `json:"max_tool_calls,omitempty"`
	Defaults     []Default `json:"defaults,omitempty"`
	// Deny adds rules to the policy, and Allow approves calls in advance.
	Deny  []string `json:"deny,omitempty"`
	Allow []string `json:"allow,omitempty"`
}

// An Effect is what a tool does beyond the paths and command that it names.
type Effect string

// Effects.
const (
	// EffectWrites is the default for a tool that names no path or command: it
	// needs approval and runs alone.
	EffectWrites Effect = ""
	// EffectReads changes nothing, but needs approval.
	EffectReads Effect = "reads"
	// EffectNone needs no approval.
	EffectNone Effect = "none"
)

// Touches tells the gate what a tool's calls touch. Each string but Effect is the
// name of an argument.
type Touches struct {
	Reads   string `json:"reads,omitempty"`   // a path; left out, it means the folder
	Writes  string `json:"writes,omitempty"`  // a path
	Runs    string `json:"runs,omitempty"`    // a shell command
	Reaches string `json:"reaches,omitempty"` // a URL
	Names   string `json:"names,omitempty"`   // what a rule such as Agent(name) matches
	Effect  Effect `json:"effect,omitempty"`
	// Confines promises that in ModeSandbox the system confines what Runs names.
	Confines bool `json:"confines,omitempty"`
}

// An Access is what one call touches. Relative paths start at the task's folder.
type Access struct {
	Tool     string `json:"tool"`
	Reads    string `json:"reads,omitempty"`
	Writes   string `json:"writes,omitempty"`
	Runs     string `json:"runs,omitempty"`
	Reaches  string `json:"reaches,omitempty"`
	Names    string `json:"names,omitempty"`
	Effect   Effect `json:"effect,omitempty"`
	Confines bool   `json:"confines,omitempty"`
}

// A Judgement is the gate's decision on an Access.
type Judgement struct {
	Decision Decision `json:"decision"`
	// Reason names the rule or the default that decided.
	Reason string `json:"reason,omitempty"`
	// Firm is set when a rule or a protected path asks. Then a guard's "allow"
	// does not stand in for the user's.
	Firm bool `json:"firm,omitempty"`
	// Rules, if allowed, would let this call through.
	Rules []string `json:"rules,omitempty"`
	// Code says why a question ended in Deny. A tool that gives up fails with it.
	Code Code `json:"code,omitempty"`
}

// Refusal is the error of a tool that this judgement stops.
func (j Judgement) Refusal() *Error {
	return &Error{Code: cmp.Or(j.Code, CodeDenied), Message: j.Reason}
}
