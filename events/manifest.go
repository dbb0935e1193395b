package events

import (
	"encoding/json"
	"path/filepath"
)

// A Manifest declares what a plugin offers.
//
// A Filter is an expr-lang expression over an Event's JSON fields. The host
// evaluates it, so that a plugin with nothing to do is neither started nor woken.
type Manifest struct {
	Name          string         `json:"name"`
	Description   string         `json:"description,omitempty"`
	Tools         []Tool         `json:"tools,omitempty"`
	Commands      []Command      `json:"commands,omitempty"`
	Flags         []Flag         `json:"flags,omitempty"`
	Contexts      []Context      `json:"contexts,omitempty"`
	Guards        []Guard        `json:"guards,omitempty"`
	Subscriptions []Subscription `json:"subscriptions,omitempty"`
	Metrics       []Metric       `json:"metrics,omitempty"`
	// Settings are the top-level keys of the settings that the plugin reads.
	Settings []SettingKey `json:"settings,omitempty"`
	// TrustFiles are files or folders, relative to the project's root, that the
	// plugin reads only in a trusted project. Trust is pinned to their contents.
	TrustFiles []string `json:"trust_files,omitempty"`
	// PinnedFiles are read in any project, but may do more in a trusted one, so
	// trust is pinned to them too.
	PinnedFiles []string `json:"pinned_files,omitempty"`
	// Masks are environment variables whose values the kernel must never store
	// or publish.
	Masks []string `json:"masks,omitempty"`
	// Notices are shown to the user once.
	Notices []string `json:"notices,omitempty"`
	// Eager starts the plugin with the kernel, instead of on first use.
	Eager bool `json:"eager,omitempty"`
	// Diagnoses says that the plugin has checks for "verboo doctor".
	Diagnoses bool `json:"diagnoses,omitempty"`
	// Configures says that a drop-in's offers depend on its Setup. Without it, one
	// manifest is kept for all projects and settings.
	Configures bool `json:"configures,omitempty"`
	// Depends lists files, absolute or relative to a drop-in's own, whose change
	// makes its kept manifest stale.
	Depends []string `json:"depends,omitempty"`
}

// A Tool is something that the model can call.
type Tool struct {
	ToolSpec
	Touches Touches `json:"touches,omitzero"`
	// Filter, over the Scope's fields, limits which agents are offered the tool.
	Filter string `json:"filter,omitempty"`
	// TimeoutMs bounds a call. Zero means two minutes, NoTimeout none.
	TimeoutMs int64 `json:"timeout_ms,omitempty"`
	// Ordered gives a call its place in its reply, as one that may write has: it
	// starts when those before it have ended, and those after it wait.
	Ordered bool `json:"ordered,omitempty"`
	// Previews is set if the tool can show a call's diff before it is approved.
	Previews bool `json:"previews,omitempty"`
}

// NoTimeout is for calls that bound themselves, or that the user can see and stop.
const NoTimeout = -1

// A Command is typed as /name, or as "verboo name", or both.
type Command struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Hint        string `json:"hint,omitempty"` // its arguments, in one line
	Help        string `json:"help,omitempty"` // for --help
	Slash       bool   `json:"slash,omitempty"`
	Subcommand  bool   `json:"subcommand,omitempty"`
	// Yields leaves the slash, without a notice, to any other command of that name.
	Yields bool `json:"yields,omitempty"`
	// Mention offers @name for completion.
	Mention bool `json:"mention,omitempty"`
	// Key, such as "ctrl+space" or "f2", runs the slash command in the terminal,
	// with no arguments and without echoing it. The terminal's own keys come first.
	Key string `json:"key,omitempty"`
}

// A Flag is an option of "verboo run". Its value reaches Setup.Flags and the
// main agent's Scope.Options.
type Flag struct {
	Name  string `json:"name"`
	Usage string `json:"usage"`
	// Switch takes no value, and reads "true" when given.
	Switch bool `json:"switch,omitempty"`
	// Command makes the flag supply the prompt: that slash command is submitted
	// with the flag's value, followed by any typed prompt from the next line on.
	Command string `json:"command,omitempty"`
}

// A Context is text for the model. It is taken when an agent starts and after
// its history is rewritten.
type Context struct {
	Name string `json:"name"`
	// Text is used as it is, followed by File's content if that exists. With
	// neither, the plugin is asked.
	Text string `json:"text,omitempty"`
	File string `json:"file,omitempty"`
	// Recap is not part of the system prompt: it is added to the history after
	// a rewrite, to put back what the model must not forget.
	Recap  bool   `json:"recap,omitempty"`
	Filter string `json:"filter,omitempty"`
	// TimeoutMs is 30 seconds if zero, but 2 for a drop-in's system prompt.
	TimeoutMs int64 `json:"timeout_ms,omitempty"`
}

// RoleContext names the context that Role.Prompt takes the place of.
const RoleContext = "role"

// A Guard is asked, and awaited, before an event takes effect. Guards go by
// Order, then by plugin name, and each sees the amendments of those before.
// A guard that fails or times out refuses at PreToolUse, TaskStarted and
// TaskCompleted; elsewhere it is reported and passed over.
type Guard struct {
	Events []Name `json:"events"`
	Filter string `json:"filter,omitempty"`
	Order  int    `json:"order,omitempty"`
	// TimeoutMs is 30 seconds if zero, but 2 for a drop-in at SessionStart.
	TimeoutMs int64 `json:"timeout_ms,omitempty"`
}

// A Subscription delivers events to a plugin, one at a time and in order.
type Subscription struct {
	Events []Name `json:"events"` // "*" for all
	Filter string `json:"filter,omitempty"`
	// Durable delivers at least once, across restarts of the plugin and of the
	// session, until the handler succeeds. A session waits for it before it
	// closes. Other subscriptions lose events when the plugin falls behind.
	Durable bool `json:"durable,omitempty"`
	// Holds, with Durable, keeps the agent from its next step, and its task from
	// settling, until the event is handled.
	Holds bool `json:"holds,omitempty"`
	// Passive delivers only while the plugin is running for another reason.
	Passive bool `json:"passive,omitempty"`
}

// A Metric is declared before it is measured.
type Metric struct {
	Name   string   `json:"name"`
	Help   string   `json:"help"`
	Type   string   `json:"type"` // "counter", "gauge" or "histogram"
	Labels []string `json:"labels,omitempty"`
}

// A SettingKey claims a top-level key of the settings. With the key "*", unknown
// keys are passed over.
type SettingKey struct {
	Key string `json:"key"`
	// NeedsTrust passes over an untrusted project's value.
	NeedsTrust bool `json:"needs_trust,omitempty"`
	// Claude reads the key from Claude Code's settings files too.
	Claude bool `json:"claude,omitempty"`
}

// A Setting is one file's value for a key.
type Setting struct {
	File  string          `json:"file"`
	Line  int             `json:"line"` // where Value starts; its line breaks are kept
	Value json.RawMessage `json:"value"`
	// Untrusted marks an untrusted project's value, which may only restrict.
	Untrusted bool `json:"untrusted,omitempty"`
}

// A Project says where things are.
type Project struct {
	Root string `json:"root"` // of the work tree
	Cwd  string `json:"cwd"`  // where verboo was started
	// UserHome is the user's home folder and Home is verboo's, usually ~/.verboo.
	UserHome string `json:"user_home"`
	Home     string `json:"home"`
	// StateDir is shared by all worktrees of the repository.
	StateDir string `json:"state_dir"`
}

// SessionDir is the folder for what plugins keep for a session. It is deleted
// with the session, and may not exist yet.
func (p Project) SessionDir(session string) string {
	return filepath.Join(p.StateDir, "sessions", session)
}

// A Setup is what a plugin is told before it serves.
type Setup struct {
	Project
	Trusted bool `json:"trusted"`
	// Settings holds the values of the plugin's keys, weakest first. Its own
	// section, plugins.<name>.settings, is under OwnSettings.
	Settings map[string][]Setting `json:"settings,omitempty"`
	Flags    map[string]string    `json:"flags,omitempty"`
	// Secrets are the variables that plugins.<name>.secrets lists.
	Secrets map[string]string `json:"secrets,omitempty"`
	// Subcommand is set when verboo runs only that, and no session.
	Subcommand string `json:"subcommand,omitempty"`
	// Probe is set when a drop-in is started only for its manifest, on a bus with
	// no kernel. It should connect and subscribe, but begin no work.
	Probe Probe       `json:"probe,omitempty"`
	Bus   Credentials `json:"bus,omitzero"`
}

// A Probe says what verboo wants to learn of a drop-in.
type Probe string

// Probes.
const (
	ProbeDeclare   Probe = "declare"   // its flags, keys and subcommands; the Setup has no flags or keys yet
	ProbeConfigure Probe = "configure" // its offers under this Setup, if it Configures
)

// OwnSettings is the key of a plugin's own section in Setup.Settings.
const OwnSettings = "settings"
