package events

import "time"

// Requests about sessions, which only front ends may make.
const (
	// OpenSession starts or resumes a session and returns its main agent.
	OpenSession Verb[OpenRequest, Agent] = "open"
	// CloseSession waits for the session's tasks and durable subscribers.
	CloseSession Verb[Ref, None] = "close"
	// Submit takes what the user typed: a /command, or a prompt, which steers
	// the agent if it is running.
	Submit       Verb[SubmitRequest, Submitted] = "submit"
	ListSessions Verb[None, []Session]          = "sessions"
)

// Requests about the task tree.
//
// An agent is a conversation with a journal of its own, and a task is one turn
// of it. A task does not end before its workers do, and stops them if it fails.
// It is settled once no stand-in can follow any more; its result then enters
// the parent's inbox, once, with the task's id as its key.
const (
	Spawn Verb[SpawnRequest, Agent] = "spawn"
	// Send steers a running agent, and gives an idle one a new task.
	Send Verb[SendRequest, Agent] = "message"
	// Wait returns when the agent's task has settled, or the time is up.
	Wait Verb[WaitRequest, Agent] = "wait"
	// List returns every agent of the session, oldest first. Of a session that is
	// not open, which the start of its id may name, it returns only their Refs.
	List Verb[Ref, []Agent] = "list"
	// StopAgent cancels the agent's task, stand-ins and descendants, and waits.
	StopAgent Verb[StopRequest, None] = "stop"
	// SetMode enters or leaves a mode.
	SetMode Verb[ModeRequest, None] = "mode"
	// Set changes the session's model or permission mode.
	Set Verb[SetRequest, Agent] = "set"
)

// An OpenRequest describes a session.
type OpenRequest struct {
	SessionID string `json:"session_id,omitempty"` // made up if empty
	// Resume opens the session with that id, or else the latest in the folder.
	Resume bool `json:"resume,omitempty"`
	// Clear marks a new session that takes the place of the one that the user was in.
	Clear bool `json:"clear,omitempty"`
	// Join opens only a session that is open already. Whoever joins leaves it running.
	Join           bool           `json:"join,omitempty"`
	Cwd            string         `json:"cwd,omitempty"`
	Model          string         `json:"model,omitempty"`
	PermissionMode PermissionMode `json:"permission_mode,omitempty"`
	Interactive    bool           `json:"interactive,omitempty"`
	// MaxTurns and TimeoutMs bound each task of the main agent and its stand-ins.
	MaxTurns  int               `json:"max_turns,omitempty"`
	TimeoutMs int64             `json:"timeout_ms,omitempty"`
	Options   map[string]string `json:"options,omitempty"`
}

// A Session is a stored session.
type Session struct {
	ID      string    `json:"id"`
	Cwd     string    `json:"cwd"`
	Subject string    `json:"subject"`
	Updated time.Time `json:"updated"`
	Bytes   int64     `json:"bytes"`
}

// A Task is work for an agent. Role, Model and Options last for this task only.
type Task struct {
	Prompt string  `json:"prompt"` // empty to go on where the history ends
	Images []Image `json:"images,omitempty"`
	// Subject is by default the prompt's first line.
	Subject string `json:"subject,omitempty"`
	Role    *Role  `json:"role,omitempty"`
	// Model is a name, an alias or a tier. If it cannot be had, the session's
	// model serves, with a notice.
	Model   string            `json:"model,omitempty"`
	Options map[string]string `json:"options,omitempty"`
}

// A SubmitRequest is the user's input.
type SubmitRequest struct {
	Ref
	Text   string  `json:"text"`
	Images []Image `json:"images,omitempty"`
}

// Submitted has a command's output, and the task that was started or steered.
type Submitted struct {
	Output   string `json:"output,omitempty"`
	ExitCode int    `json:"exit_code,omitempty"`
	TaskID   string `json:"task_id,omitempty"`
}

// A SpawnRequest starts a worker of the agent in Ref. The Task's Role, Model and
// Options are the worker's for good.
type SpawnRequest struct {
	Ref
	Task
	// Key makes the request safe to repeat: the same key gives the same agent.
	Key string `json:"key,omitempty"`
	// ToolUseID is the call that asks for the worker, if one does.
	ToolUseID string `json:"tool_use_id,omitempty"`
	// ID is the new agent's, made up if empty. Type is for TaskStarted guards
	// to turn into a role.
	ID   string `json:"id,omitempty"`
	Type string `json:"type,omitempty"`
	// StandIn makes a sibling instead, with a chain depth one higher and that
	// agent's folder, options and limits. An agent that is still running waits
	// for its stand-in, and then reads its report. If its task has ended, the
	// stand-in's result settles that task.
	StandIn bool `json:"stand_in,omitempty"`
}

// An AgentSpec is what an agent is, apart from its history.
type AgentSpec struct {
	Role   *Role  `json:"role,omitempty"`
	Model  string `json:"model,omitempty"`
	Bounds []Mode `json:"bounds,omitempty"` // inherited, and never left
	// Deny has the rules of the roles above it.
	Deny []string `json:"deny,omitempty"`
	// Within has the roles that a stand-in stands in for, which restrict it too.
	Within []Role `json:"within,omitempty"`
	// Settles is the ended task whose result a stand-in's replaces.
	Settles string `json:"settles,omitempty"`
}

// A SendRequest is a message for the agent in Ref.
type SendRequest struct {
	Ref
	Text string `json:"text"`
	Key  string `json:"key,omitempty"` // makes the request safe to repeat
	// Quiet leaves the message in an idle agent's inbox until its next task.
	Quiet bool `json:"quiet,omitempty"`
}

// A WaitRequest waits for the agent in Ref.
type WaitRequest struct {
	Ref
	TimeoutMs int64 `json:"timeout_ms,omitempty"` // zero for none
}

// A StopRequest stops the agent in Ref.
type StopRequest struct {
	Ref
	Reason string `json:"reason,omitempty"`
	// Withdraw takes the user's prompts that still wait out of the agent's inbox.
	// TaskStopped lists them in Delivers.
	Withdraw bool `json:"withdraw,omitempty"`
}

// A ModeRequest enters Mode, or leaves the one of its name.
type ModeRequest struct {
	Ref
	Mode  Mode `json:"mode"`
	Leave bool `json:"leave,omitempty"`
}

// A SetRequest changes the fields that are not empty.
type SetRequest struct {
	Ref
	Model          string         `json:"model,omitempty"`
	PermissionMode PermissionMode `json:"permission_mode,omitempty"`
}

// An Agent is the state of an agent and of its latest task.
type Agent struct {
	Scope
	Subject       string    `json:"task_subject,omitempty"`
	Description   string    `json:"task_description,omitempty"`
	Model         string    `json:"model"`
	Running       bool      `json:"running"`           // until the task has settled
	Stopped       bool      `json:"stopped,omitempty"` // somebody asked for the task to end
	Started       time.Time `json:"started,omitzero"`
	Usage         Usage     `json:"usage"` // of all its tasks
	ContextTokens int       `json:"context_tokens,omitempty"`
	ContextWindow int       `json:"context_window,omitempty"`
	// Result is the TaskCompleted event that settled the task: its own, or a
	// stand-in's.
	Result *Event `json:"result,omitempty"`
	// Report is Result in the words that the parent's inbox holds.
	Report string `json:"report,omitempty"`
}
