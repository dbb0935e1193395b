package events

import "encoding/json"

// Requests about tools and models.
const (
	// Call runs a tool as an agent, past guards and gate. It is not recorded.
	Call Verb[CallRequest, ToolResult] = "call"
	// Check judges what a tool found in the middle of a call.
	Check Verb[CheckRequest, []Judgement] = "check"
	// GetPolicy returns the policy that binds an agent.
	GetPolicy Verb[Ref, Policy] = "policy"
	// Complete asks a model. The spending counts as the agent's.
	Complete Verb[CompleteRequest, Completed] = "complete"
	// GetModel resolves a model's name, alias or tier.
	GetModel Verb[string, Model] = "model"
)

// Requests about an agent's history and journal.
const (
	GetHistory     Verb[HistoryRequest, History] = "history"
	RewriteHistory Verb[RewriteRequest, None]    = "rewrite"
	// ReadJournal also reads a session that is not open.
	ReadJournal Verb[JournalRequest, Page] = "journal"
	// Record appends a plugin's own event to the journal of the agent that it
	// names, and publishes it. An event whose Key was recorded before is dropped.
	// A ModelReplied with a Key, a Purpose and no Message adds to the agent's usage
	// what was spent elsewhere.
	Record Verb[Event, None] = "record"
)

// Requests about the user and other plugins.
const (
	// AskQuestion fails with CodeNeedsApproval if no front end can answer.
	AskQuestion Verb[Question, Answer]  = "ask"
	Show        Verb[ShowRequest, None] = "show"
	Measure     Verb[Measurement, None] = "measure"
	// Consult asks the guards of a point that the caller declares by naming it.
	// It is how one plugin asks another. If nobody guards the point, the verdict
	// is empty; a guard that fails refuses, with CodeUnavailable.
	Consult Verb[Event, Verdict] = "consult"
	// AddMasks names values that the kernel must never store or publish. It is
	// for secrets that are in no environment variable; see Manifest.Masks.
	AddMasks Verb[[]string, None] = "mask"
	// Offer replaces the caller's manifest.
	Offer     Verb[Manifest, None] = "offer"
	GetStatus Verb[None, Status]   = "status"
)

// A CallRequest runs a tool. A call that the gate refuses fails the request.
type CallRequest struct {
	Ref
	Name  string          `json:"tool_name"`
	Input json.RawMessage `json:"tool_input"`
	// Approved is for a call that the user wrote. It is never asked about,
	// though deny rules hold.
	Approved bool `json:"approved,omitempty"`
	// Quiet refuses a call that needs approval, instead of asking.
	Quiet bool `json:"quiet,omitempty"`
}

// A CheckRequest is answered with one Judgement for each Access.
type CheckRequest struct {
	Ref
	Accesses []Access `json:"accesses"`
	// Ask puts what needs approval to the user, so that no Judgement says Ask.
	Ask bool `json:"ask,omitempty"`
}

// A CompleteRequest asks a model once, with the usual retries.
type CompleteRequest struct {
	Ref
	Purpose string `json:"purpose"`
	Model   string `json:"model,omitempty"` // by default the agent's
	System  string `json:"system,omitempty"`
	// History puts the agent's own system prompt, tools and that many of its
	// first messages before Prompt, so that the provider's cache holds.
	History   int    `json:"history,omitempty"`
	Prompt    string `json:"prompt"`
	MaxOutput int    `json:"max_output,omitempty"`
	WebSearch bool   `json:"web_search,omitempty"`
}

// Completed is a model's answer to a plugin.
type Completed struct {
	Text       string `json:"text"`
	StopReason string `json:"stop_reason"`
	Usage      Usage  `json:"usage"`
}

// A HistoryRequest reads the current view from message From on.
type HistoryRequest struct {
	Ref
	From  int `json:"from,omitempty"`
	Limit int `json:"limit,omitempty"` // a page ends sooner if it grows large
	// Outline shortens texts, and leaves out images and tool input.
	Outline bool `json:"outline,omitempty"`
}

// A History is a page of the current view. Token counts of parts are estimates.
type History struct {
	Messages []*Message `json:"messages"`
	Tokens   []int      `json:"tokens"` // of each message on the page
	Total    int        `json:"total"`  // messages in the view
	// Version changes with each rewrite.
	Version       int            `json:"version"`
	SystemTokens  map[string]int `json:"system_tokens"` // by section
	ToolTokens    int            `json:"tool_tokens"`
	ContextTokens int            `json:"context_tokens"` // as last reported, plus what came since
	ContextWindow int            `json:"context_window"`
	Model         string         `json:"model"` // whose window that is
}

// A RewriteRequest fails with CodeConflict unless Version is current.
type RewriteRequest struct {
	Ref
	Version int     `json:"version"`
	Rewrite Rewrite `json:"rewrite"`
	// Refresh adds the recap. It also takes the context offers anew, unless the
	// rewrite keeps the first messages, and with them the provider's cache.
	Refresh bool `json:"refresh,omitempty"`
	// Reserve is the part of the window that a recap may not count as tokens left.
	Reserve int `json:"reserve,omitempty"`
	// Undo takes back the latest rewrite that stands, in place of Rewrite.
	Undo bool   `json:"undo,omitempty"`
	Text string `json:"text,omitempty"` // a line for the user
}

// A JournalRequest reads an agent's events from a cursor on.
type JournalRequest struct {
	Ref
	Names  []Name `json:"names,omitempty"` // all if empty
	Filter string `json:"filter,omitempty"`
	Cursor int64  `json:"cursor,omitempty"`
}

// A Page is a part of a journal.
type Page struct {
	Events []Event `json:"events"`
	Cursor int64   `json:"cursor"` // where the next page starts
	More   bool    `json:"more,omitempty"`
}

// A ShowRequest puts text in a slot; with no session, on every screen.
type ShowRequest struct {
	Ref
	Slot Slot   `json:"slot"`
	Text string `json:"text"`
	// ToolUseID names the call, for SlotProgress.
	ToolUseID string `json:"tool_use_id,omitempty"`
}

// A Measurement adds to a counter, sets a gauge, or is observed by a histogram.
type Measurement struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels,omitempty"`
	Value  float64           `json:"value"`
}

// Status is what the kernel knows apart from sessions.
type Status struct {
	Plugins []PluginStatus `json:"plugins"`
	Notices []string       `json:"notices,omitempty"`
}

// A PluginState is where a plugin's process is in its life.
type PluginState string

// Plugin states.
const (
	PluginIdle    PluginState = "idle" // not needed yet
	PluginRunning PluginState = "running"
	PluginCrashed PluginState = "crashed" // will start again
	PluginFailed  PluginState = "failed"  // given up on
)

// A PluginStatus describes one plugin.
type PluginStatus struct {
	Manifest Manifest    `json:"manifest"`
	State    PluginState `json:"state"`
	Linked   bool        `json:"linked,omitempty"`
	PID      int         `json:"pid,omitempty"`
	Restarts int         `json:"restarts,omitempty"`
	Dropped  int         `json:"dropped,omitempty"` // events that it lost
	Error    string      `json:"error,omitempty"`
}
