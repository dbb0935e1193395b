package events

import "encoding/json"

// What the kernel asks of a plugin, on its PluginSubject.
const (
	RunTool     Verb[ToolCall, ToolResult]       = "tool"
	PreviewTool Verb[ToolCall, ToolResult]       = "preview"
	RunCommand  Verb[CommandCall, CommandResult] = "command"
	TakeContext Verb[ContextCall, string]        = "context"
	AskGuard    Verb[EventCall, Verdict]         = "guard"
	Deliver     Verb[EventCall, None]            = "event"
	Diagnose    Verb[Scope, []Finding]           = "diagnose" // with only a folder and a permission mode
)

// AskUser is what the kernel asks of a front end, on a UserSubject.
const AskUser Verb[Question, Answer] = "ask"

// A ToolCall has passed the gate, and its input fits the tool's schema.
type ToolCall struct {
	Scope
	ID    string          `json:"tool_use_id"`
	Name  string          `json:"tool_name"`
	Input json.RawMessage `json:"tool_input"`
	// Plugin made the call, if the model did not.
	Plugin string `json:"plugin,omitempty"`
}

// A ToolResult is what came of a call.
type ToolResult struct {
	Text   string  `json:"text"` // for the model
	Images []Image `json:"images,omitempty"`
	// Error marks a failure and describes it for rules. The model reads Text,
	// or Error if there is none.
	Error string `json:"error,omitempty"`
	Diff  string `json:"diff,omitempty"` // unified, for the user
	// Data is kept in the result's event, and is not sent to the model.
	Data json.RawMessage `json:"data,omitempty"`
	// Delivers lists the tasks whose results Text holds, so that they do not
	// reach the model through its inbox as well.
	Delivers []string `json:"delivers,omitempty"`
	End      *Ending  `json:"end,omitempty"`
}

// An Ending ends a task once the current step is over.
type Ending struct {
	Outcome Outcome `json:"outcome"`
	Code    Code    `json:"code,omitempty"`
	Text    string  `json:"text"` // the task's result, or its error
}

// A CommandCall runs a command. As a subcommand it has no session.
type CommandCall struct {
	Scope
	Name string   `json:"name"`
	Text string   `json:"text"` // what followed the name, as typed
	Args []string `json:"args"`
}

// A CommandResult is shown to the user, and may start a task.
type CommandResult struct {
	Output   string `json:"output,omitempty"`
	ExitCode int    `json:"exit_code,omitempty"`
	Task     *Task  `json:"task,omitempty"`
}

// A ContextCall asks for the text of one Context.
type ContextCall struct {
	Scope
	Name          string `json:"name"`
	ContextWindow int    `json:"context_window"`
	TokensLeft    int    `json:"tokens_left"`
}

// An EventCall hands an event to the guard or subscription at Index in the
// plugin's manifest. Filter is that offer's, and tells it from another that has
// taken its place since.
type EventCall struct {
	Index  int    `json:"index"`
	Filter string `json:"filter,omitempty"`
	Event  Event  `json:"event"`
}

// A Verdict is a guard's answer. The zero value has no opinion. Each event's
// comment says which amendments count there.
type Verdict struct {
	Decision Decision `json:"decision,omitempty"`
	Reason   string   `json:"reason,omitempty"`
	Code     Code     `json:"code,omitempty"`
	// Context is added to what the model reads.
	Context string `json:"context,omitempty"`

	Prompt       string          `json:"prompt,omitempty"`
	ToolInput    json.RawMessage `json:"tool_input,omitempty"`
	ToolResponse string          `json:"tool_response,omitempty"`
	Role         *Role           `json:"role,omitempty"`
	Model        string          `json:"model,omitempty"`
	Cwd          string          `json:"cwd,omitempty"`
	MaxOutput    int             `json:"max_output,omitempty"`
	Retry        bool            `json:"retry,omitempty"`
	End          *Ending         `json:"end,omitempty"`
	// Options are added to those of a task that is starting, where later guards see them.
	Options map[string]string `json:"options,omitempty"`
	// Data answers a point that a plugin declared.
	Data json.RawMessage `json:"data,omitempty"`
}

// A Question waits for the user. Its Scope says who asks.
type Question struct {
	Scope
	TaskSubject string          `json:"task_subject,omitempty"`
	Title       string          `json:"title"`
	Body        string          `json:"body,omitempty"` // Markdown
	ToolName    string          `json:"tool_name,omitempty"`
	ToolInput   json.RawMessage `json:"tool_input,omitempty"`
	Diff        string          `json:"diff,omitempty"`
	// Rules are what "always" would save. Without any, it is not on offer.
	Rules []string `json:"rules,omitempty"`
}

// An Answer is the user's.
type Answer struct {
	Yes    bool   `json:"yes"`
	Always bool   `json:"always,omitempty"`
	Reason string `json:"reason,omitempty"`
}
