package hooks

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// hookInput is an event with the differences that hooks count on. A field here
// hides the event's own, mostly so that a zero value is not left out.
type hookInput struct {
	events.Event
	AgentID              string  `json:"agent_id,omitempty"`
	Trigger              string  `json:"trigger,omitempty"`
	StopHookActive       *bool   `json:"stop_hook_active,omitempty"`
	LastAssistantMessage *string `json:"last_assistant_message,omitempty"`
	ToolResponse         *string `json:"tool_response,omitempty"`
	IsInterrupt          *bool   `json:"is_interrupt,omitempty"`
}

func payload(name string, e *events.Event) []byte {
	in := hookInput{Event: *e}
	in.Name, in.Images, in.Message, in.ToolInput = events.Name(name), nil, nil, withAbsolutePath(e.ToolInput, e.Cwd)
	if e.AgentID != events.MainAgent {
		in.AgentID = e.AgentID
	}
	switch e.Name {
	case events.Stop:
		in.StopHookActive, in.LastAssistantMessage = &e.StopHookActive, &e.LastAssistantMessage
	case events.TaskCompleted:
		in.LastAssistantMessage = &e.LastAssistantMessage
	case events.PostToolUse:
		in.ToolResponse = &e.ToolResponse
	case events.PostToolUseFailure:
		in.ToolResponse, in.IsInterrupt = &e.ToolResponse, &e.IsInterrupt
	case preCompact:
		in.Trigger = triggerOf(e)
	}
	return append(sdk.JSON(in), '\n')
}

// withAbsolutePath keeps a hook that guards "*/.env" from missing ".env": hooks
// are written for an agent whose file_path is always absolute.
func withAbsolutePath(input json.RawMessage, cwd string) json.RawMessage {
	var arguments map[string]json.RawMessage
	var path string
	if wire.Unmarshal(input, &arguments) != nil || wire.Unmarshal(arguments["file_path"], &path) != nil ||
		path == "" || filepath.IsAbs(path) || strings.HasPrefix(path, "~") {
		return input
	}
	arguments["file_path"] = sdk.JSON(filepath.Join(cwd, path))
	return sdk.JSON(arguments)
}
