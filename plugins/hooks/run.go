package hooks

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/internal/proc"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	projectVariable = "CLAUDE_PROJECT_DIR"
	// maxOutput has room for the updatedInput of a large Write.
	maxOutput = 8 << 20
	// maxText bounds what one hook tells the model or the user.
	maxText = 10_000
)

// A result is how a hook's process ended.
type result struct {
	code           int
	stdout, stderr string
	// err is set if the hook could not start, timed out or crashed.
	err error
}

// run leaves alone what the hook starts in the background, unless it times out.
// The host ends those processes with the plugin.
func (h *hook) run(ctx context.Context, root, cwd string, input []byte) result {
	ctx, cancel := context.WithTimeoutCause(ctx, h.timeout(), fmt.Errorf("it hit its timeout of %v", h.timeout()))
	defer cancel()
	stdout, stderr := &proc.Buffer{Limit: maxOutput}, &proc.Buffer{Limit: maxText}
	cmd := h.command(root)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = cwd, bytes.NewReader(input), stdout, stderr, 10*proc.Drain
	cmd.Env = append(cmd.Environ(), projectVariable+"="+root)
	group, err := proc.Start(cmd)
	if err != nil {
		return result{err: fmt.Errorf("it could not start: %w", err)}
	}
	var r result
	r.code, r.err = group.Wait(ctx)
	r.stdout, r.stderr = strings.TrimSpace(strings.TrimPrefix(stdout.String(), "\ufeff")), strings.TrimSpace(stderr.String())
	switch { // by the codes that a shell reports
	case r.err != nil:
	case r.code == 126 || r.code == 127:
		r.err = fmt.Errorf("it could not start (exit code %d)", r.code)
	case r.code > 128 && r.code <= 128+64:
		r.err = fmt.Errorf("it crashed (signal %d)", r.code-128)
	}
	return r
}

func (h *hook) command(root string) *exec.Cmd {
	if h.Args == nil {
		shell, _ := exec.LookPath("bash") // many hooks count on its syntax
		return exec.Command(cmp.Or(shell, "sh"), "-c", h.Command)
	}
	expand := strings.NewReplacer("${"+projectVariable+"}", root).Replace
	cmd := exec.Command(expand(h.Command))
	for _, arg := range h.Args {
		cmd.Args = append(cmd.Args, expand(arg))
	}
	return cmd
}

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
