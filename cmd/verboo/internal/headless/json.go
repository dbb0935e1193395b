package headless

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/google/uuid"

	"github.com/verboo-kernel/verboo/cmd/verboo/internal/console"
	"github.com/verboo-kernel/verboo/events"
)

// The JSON formats have the shapes of Claude Code's, so that scripts carry over.

type result struct {
	Type          string                `json:"type"`
	Subtype       string                `json:"subtype"`
	IsError       bool                  `json:"is_error"`
	Result        *string               `json:"result,omitempty"`
	Errors        []string              `json:"errors,omitempty"`
	ErrorCode     events.Code           `json:"error_code,omitempty"`
	SessionID     string                `json:"session_id"`
	UUID          string                `json:"uuid"`
	Turns         int                   `json:"num_turns"`
	DurationMs    int64                 `json:"duration_ms"`
	DurationAPIMs int64                 `json:"duration_api_ms"`
	StopReason    string                `json:"stop_reason"`
	CostUSD       float64               `json:"total_cost_usd"`
	Usage         events.Usage          `json:"usage"`
	ModelUsage    map[string]modelUsage `json:"modelUsage"`
	Denials       []denial              `json:"permission_denials"`

	unapproved bool
	apiMs      float64
}

type modelUsage struct {
	InputTokens      int     `json:"inputTokens"`
	OutputTokens     int     `json:"outputTokens"`
	CacheReadTokens  int     `json:"cacheReadInputTokens"`
	CacheWriteTokens int     `json:"cacheCreationInputTokens"`
	CostUSD          float64 `json:"costUSD"`
}

type denial struct {
	ToolName  string          `json:"tool_name"`
	ToolUseID string          `json:"tool_use_id"`
	ToolInput json.RawMessage `json:"tool_input"`
}

func (r *result) count(e *events.Event) {
	switch {
	case e.Name == events.ModelReplied:
		r.Usage, r.apiMs = r.Usage.Plus(e.Usage), r.apiMs+e.DurationMs
		r.ModelUsage[e.Model] = modelUsage(events.Usage(r.ModelUsage[e.Model]).Plus(e.Usage))
		if e.Depth == 0 && e.Purpose == "" {
			r.Turns, r.StopReason = r.Turns+1, e.StopReason
		}
	case e.LackedApproval(), e.Name == events.ToolRefused && e.ErrorCode == events.CodeDenied:
		r.Denials = append(r.Denials, denial{e.ToolName, e.ToolUseID, e.ToolInput})
	}
}

func (r *result) finish(answer string, err error, status int, took time.Duration) {
	r.UUID, r.DurationMs, r.DurationAPIMs, r.CostUSD = uuid.NewString(), took.Milliseconds(), int64(r.apiMs), r.Usage.CostUSD
	if status == 0 || err == nil && r.unapproved {
		r.Subtype, r.Result = "success", &answer
		return
	}
	r.Subtype, r.IsError, r.Errors = "error_during_execution", true, []string{answer}
	if err != nil {
		r.Errors, r.ErrorCode = []string{err.Error()}, events.CodeOf(err)
	}
	if r.ErrorCode == events.CodeMaxTurns || r.ErrorCode == events.CodeBudget {
		r.Subtype = "error_" + string(r.ErrorCode)
	}
}

type initLine struct {
	Type           string                `json:"type"`
	Subtype        string                `json:"subtype"`
	SessionID      string                `json:"session_id"`
	Cwd            string                `json:"cwd"`
	Model          string                `json:"model"`
	PermissionMode events.PermissionMode `json:"permissionMode"`
	Tools          []string              `json:"tools"`
	Commands       []string              `json:"slash_commands"`
}

type messageLine struct {
	Type      events.Speaker `json:"type"`
	Message   message        `json:"message"`
	SessionID string         `json:"session_id"`
	AgentID   string         `json:"agent_id"`
	Parent    *string        `json:"parent_tool_use_id"`
}

type message struct {
	Role       events.Speaker `json:"role"`
	Content    []block        `json:"content"`
	Model      string         `json:"model,omitempty"`
	StopReason string         `json:"stop_reason,omitempty"`
	Usage      events.Usage   `json:"usage,omitzero"`
}

type block struct {
	Type      events.BlockType `json:"type"`
	Text      string           `json:"text,omitempty"`
	Thinking  string           `json:"thinking,omitempty"`
	ID        string           `json:"id,omitempty"`
	Name      string           `json:"name,omitempty"`
	Input     json.RawMessage  `json:"input,omitempty"`
	ToolUseID string           `json:"tool_use_id,omitempty"`
	Content   *string          `json:"content,omitempty"`
	IsError   bool             `json:"is_error,omitempty"`
}

func (p *Printer) opened(main events.Agent, status events.Status) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.result.SessionID = main.SessionID
	p.start = initLine{Type: "system", Subtype: "init", SessionID: main.SessionID, Cwd: main.Cwd, Model: main.Model, PermissionMode: main.PermissionMode}
	for _, plugin := range status.Plugins {
		for _, t := range plugin.Manifest.Tools {
			p.start.Tools = append(p.start.Tools, t.Name)
		}
		for _, c := range plugin.Manifest.Commands {
			if c.Slash {
				p.start.Commands = append(p.start.Commands, c.Name)
			}
		}
	}
	if p.format == "stream-json" {
		_ = console.PrintJSON(p.start) // a closed pipe ends the process
	}
}

// stream prints replies and tool results, once the first line is out.
func (p *Printer) stream(e *events.Event) {
	line := messageLine{SessionID: e.SessionID, AgentID: e.AgentID}
	switch {
	case e.Name == events.PreToolUse:
		p.lastCall[e.AgentID] = e.ToolUseID
	case e.Name == events.AgentSpawned && e.ParentID != "":
		p.callers[e.AgentID] = cmp.Or(e.ToolUseID, p.callers[e.StandsFor], p.lastCall[e.ParentID])
	case e.Name == events.ModelReplied && e.Message != nil:
		line.Message = message{Role: events.Assistant, Model: e.Model, StopReason: e.StopReason, Usage: e.Usage}
		for _, b := range e.Message.Blocks {
			shown := block{Type: b.Type, Text: b.Text, ID: b.ID, Name: b.Name, Input: b.Input}
			if b.Type == events.ReasoningBlock {
				shown.Text, shown.Thinking = "", b.Text
			}
			line.Message.Content = append(line.Message.Content, shown)
		}
	case e.Name == events.PostToolUse, e.Name == events.PostToolUseFailure, e.Name == events.ToolRefused:
		line.Message = message{Role: events.User, Content: []block{{
			Type: events.ToolResultBlock, ToolUseID: e.ToolUseID, Content: &e.ToolResponse, IsError: e.Name != events.PostToolUse,
		}}}
	}
	if caller, ok := p.callers[e.AgentID]; ok {
		line.Parent = &caller
	}
	if line.Type = line.Message.Role; line.Type != "" && p.start.Type != "" {
		_ = console.PrintJSON(line) // a closed pipe ends the process
	}
}
