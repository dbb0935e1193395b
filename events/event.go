package events

import (
	"encoding/json"
	"maps"
	"time"
)

// A Name says what happened. Plugins may record events under names of their own.
type Name string

// The kernel's events. Those marked "guard" are also points at which guards
// are asked, with the event as it would be recorded.
const (
	SessionStart       Name = "SessionStart"       // guard: may add context, or refuse with the code "invalid"
	SessionEnd         Name = "SessionEnd"         // guard: only awaited
	AgentSpawned       Name = "AgentSpawned"       // first in a worker's journal
	TaskStarted        Name = "TaskStarted"        // guard: may refuse, or set role, model, folder and options
	UserPromptSubmit   Name = "UserPromptSubmit"   // guard: may refuse, amend or add context
	CommandUnknown     Name = "CommandUnknown"     // guard only, never recorded: may offer the slash command in Prompt after all
	MessageQueued      Name = "MessageQueued"      // text waits in the agent's inbox
	MessageAdded       Name = "MessageAdded"       // text entered the history
	PromptSet          Name = "PromptSet"          // the system prompt or tool list changed
	ModelRequest       Name = "ModelRequest"       // guard only, never recorded: may refuse, or set model and output limit
	ModelReplied       Name = "ModelReplied"       // without a message for a plugin's request, and for what an unfinished reply cost
	ModelFailed        Name = "ModelFailed"        // guard, once retries are spent or a guard's new model is refused: may retry, with another model too
	PreToolUse         Name = "PreToolUse"         // guard: may allow, ask, refuse or amend
	PostToolUse        Name = "PostToolUse"        // guard: may amend the response or add context
	PostToolUseFailure Name = "PostToolUseFailure" // guard: likewise
	ToolRefused        Name = "ToolRefused"        // denied, or invalid: the tool did not run. guard: may add context
	Stop               Name = "Stop"               // guard: a refusal sends its reason to the model, which goes on
	TaskCompleted      Name = "TaskCompleted"      // guard: a refusal fails a task that had succeeded; context is added to its result
	TaskStopped        Name = "TaskStopped"        // somebody asked for the task to end
	HistoryRewritten   Name = "HistoryRewritten"
	ModeChanged        Name = "ModeChanged"
	SettingChanged     Name = "SettingChanged" // the session's model or permission mode
	Acknowledged       Name = "Acknowledged"   // a durable subscriber handled the event in Key
	Shown              Name = "Shown"          // never recorded
	PluginChanged      Name = "PluginChanged"  // never recorded
)

// Reserved lists the events that only the kernel may record.
var Reserved = []Name{
	SessionStart, SessionEnd, AgentSpawned, TaskStarted, UserPromptSubmit, CommandUnknown, MessageQueued, MessageAdded, PromptSet,
	ModelRequest, ModelReplied, ModelFailed, PreToolUse, PostToolUse, PostToolUseFailure, ToolRefused, Stop,
	TaskCompleted, TaskStopped, HistoryRewritten, ModeChanged, SettingChanged, Acknowledged, Shown, PluginChanged,
}

// An Outcome is how a task or tool call ended.
type Outcome string

// Outcomes. Unknown is that of work that a crash interrupted.
const (
	Success   Outcome = "success"
	Failed    Outcome = "failed"
	Timeout   Outcome = "timeout"
	Cancelled Outcome = "cancelled"
	Unknown   Outcome = "unknown"
)

// MainAgent is the id of the agent that a session starts with.
const MainAgent = "main"

// A Ref names one agent. An empty AgentID means the main one.
type Ref struct {
	SessionID string `json:"session_id"`
	AgentID   string `json:"agent_id"`
}

// About returns r, also from the requests and events that embed it.
func (r Ref) About() Ref { return r }

// A Scope says on whose behalf something happens. Every event and every call
// to a plugin carries one.
type Scope struct {
	Ref
	AgentType string `json:"agent_type,omitempty"`
	ParentID  string `json:"parent_id,omitempty"`
	TaskID    string `json:"task_id,omitempty"`
	// RootTaskID is the task that the user started, and that this one serves.
	RootTaskID string `json:"root_task_id,omitempty"`
	Depth      int    `json:"depth,omitempty"` // in the task tree; the main agent has 0
	// ChainDepth counts the stand-ins between the user's task and this one.
	ChainDepth int `json:"chain_depth"`
	// StandsFor is the agent whose work this one has taken up.
	StandsFor      string         `json:"stands_for,omitempty"`
	Cwd            string         `json:"cwd,omitempty"`
	PermissionMode PermissionMode `json:"permission_mode,omitempty"`
	Modes          []string       `json:"modes,omitempty"`
	// Options are the values of plugins' flags, and whatever a spawn or a
	// command added. Stand-ins inherit them; workers do not.
	Options        map[string]string `json:"options,omitempty"`
	Interactive    bool              `json:"interactive,omitempty"`
	TranscriptPath string            `json:"transcript_path,omitempty"`
}

// AddOptions sets options over those that s has. It leaves the old map as it is,
// since copies of s share it.
func (s *Scope) AddOptions(options map[string]string) {
	if len(options) == 0 {
		return
	}
	all := map[string]string{}
	maps.Copy(all, s.Options)
	maps.Copy(all, options)
	s.Options = all
}

// An Event is one line of a journal and one message on the bus: the same bytes.
// It is flat, and uses the field names of command hooks, so that one payload
// serves hooks, rules, filters and subscribers.
type Event struct {
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
	Name Name      `json:"hook_event_name"`
	Scope

	Outcome    Outcome `json:"outcome,omitempty"`
	Error      string  `json:"error,omitempty"`
	ErrorCode  Code    `json:"error_code,omitempty"`
	DurationMs float64 `json:"duration_ms,omitempty"`
	// ApprovalMs is how long a call waited for the user before it ran.
	ApprovalMs float64 `json:"approval_ms,omitempty"`

	// Sessions and prompts.
	Source string `json:"source,omitempty"` // "startup", "resume" or "clear"; for a message, its sender
	Reason string `json:"reason,omitempty"`
	Prompt string `json:"prompt,omitempty"`

	// Tasks.
	TaskSubject          string `json:"task_subject,omitempty"`
	TaskDescription      string `json:"task_description,omitempty"`
	TaskStatus           string `json:"task_status,omitempty"` // "completed", or the outcome
	LastAssistantMessage string `json:"last_assistant_message,omitempty"`
	StopHookActive       bool   `json:"stop_hook_active,omitempty"`
	Turns                int    `json:"num_turns,omitempty"`
	Workers              int    `json:"workers,omitempty"` // still running, at Stop

	// Tool calls.
	ToolName     string          `json:"tool_name,omitempty"`
	ToolUseID    string          `json:"tool_use_id,omitempty"`
	ToolInput    json.RawMessage `json:"tool_input,omitempty"`
	ToolResponse string          `json:"tool_response,omitempty"`
	Writes       bool            `json:"writes,omitempty"` // the call may change something
	IsInterrupt  bool            `json:"is_interrupt,omitempty"`
	Images       []Image         `json:"images,omitempty"`
	Diff         string          `json:"diff,omitempty"`

	// Model requests.
	RequestID         string  `json:"request_id,omitempty"`
	Model             string  `json:"model,omitempty"`
	Purpose           string  `json:"purpose,omitempty"` // of a plugin's request; "unfinished" for the cost of a reply that broke off; empty for an agent's step
	ContextWindow     int     `json:"context_window,omitempty"`
	AssumedWindow     int     `json:"assumed_window,omitempty"` // by the settings or the catalogue, if the provider named ContextWindow
	ContextTokens     int     `json:"context_tokens,omitempty"`
	TokensLeft        int     `json:"tokens_left,omitempty"`
	MaxOutput         int     `json:"max_output,omitempty"`
	OldestResultAgeMs int64   `json:"oldest_result_age_ms,omitempty"`
	Attempt           int     `json:"attempt,omitempty"`
	RetryInMs         int64   `json:"retry_in_ms,omitempty"`
	FirstTokenMs      float64 `json:"first_token_ms,omitempty"`
	StopReason        string  `json:"stop_reason,omitempty"`
	Usage             Usage   `json:"usage,omitzero"`

	// What an agent's state is rebuilt from.
	Message *Message      `json:"message,omitempty"`
	System  *SystemPrompt `json:"system,omitempty"`
	Rewrite *Rewrite      `json:"rewrite,omitempty"`
	Mode    *Mode         `json:"mode,omitempty"` // entered; on leaving, Key names it
	Spec    *AgentSpec    `json:"spec,omitempty"`
	// Key makes a request safe to repeat, and names a message in an inbox.
	Key string `json:"key,omitempty"`
	// Delivers lists the keys that this event takes out of the agent's inbox.
	Delivers []string `json:"delivers,omitempty"`
	// OwedTo lists the plugins whose durable subscriptions must see this event.
	OwedTo []string `json:"owed_to,omitempty"`

	// Plugins.
	Plugin string          `json:"plugin,omitempty"` // that recorded or caused the event, or that it is about
	Slot   Slot            `json:"slot,omitempty"`
	Text   string          `json:"text,omitempty"` // a line for the user; front ends show it
	Data   json.RawMessage `json:"data,omitempty"`
}

// SetOutcome sets a task's Outcome and TaskStatus.
func (e *Event) SetOutcome(o Outcome) {
	e.Outcome, e.TaskStatus = o, string(o)
	if o == Success {
		e.TaskStatus = "completed"
	}
}

// A Slot is a place on the user's screen.
type Slot string

// Slots. A plugin has one status and one panel; empty text clears them.
const (
	SlotNotice Slot = "notice"
	SlotStatus Slot = "status"
	SlotPanel  Slot = "panel"
	SlotDraft  Slot = "draft" // inserted into the editor
	// SlotProgress is below a tool call, until that ends. Each text replaces the last.
	SlotProgress Slot = "progress"
)

// A Delta is a piece of a reply that is still streaming.
type Delta struct {
	AgentID   string `json:"agent_id,omitempty"`
	Text      string `json:"text,omitempty"`
	Reasoning string `json:"reasoning,omitempty"`
}

// LackedApproval reports whether e ends a tool call for which nobody was there
// to give an approval, before it ran or in the middle of it.
func (e *Event) LackedApproval() bool {
	return e.ErrorCode == CodeNeedsApproval && (e.Name == ToolRefused || e.Name == PostToolUseFailure)
}
