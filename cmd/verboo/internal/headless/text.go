package headless

import (
	"fmt"
	"strings"

	"github.com/verboo-kernel/verboo/cmd/internal/toolinput"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
)

const lineBytes = 100

// Transcribe returns what a reader of a whole session wants to see of an event.
func Transcribe(e *events.Event) string {
	switch {
	case e.Name == events.UserPromptSubmit:
		return "> " + strings.ReplaceAll(e.Prompt, "\n", "\n> ")
	case e.Name == events.ModelReplied && e.Message != nil:
		return e.Message.Text()
	case e.Name == events.TaskCompleted:
		return strings.TrimSuffix(fmt.Sprintf("[%s, $%.2f] %s", e.Outcome, e.Usage.CostUSD, e.Error), " ") + "\n\n"
	}
	return progress(e)
}

// progress returns the line, if any, that tells a watcher of an event.
func progress(e *events.Event) string {
	var line string
	switch {
	case e.Name == events.Shown:
		return ""
	case e.Name == events.PreToolUse:
		line = strings.TrimSpace("• " + e.ToolName + " " + clip.Line(toolinput.Subject(e.Cwd, e.ToolInput), lineBytes))
	case e.Name == events.PostToolUseFailure, e.Name == events.ToolRefused:
		line = "  ✗ " + clip.Line(e.Error, lineBytes)
	case e.Name == events.ModelReplied && e.Message != nil && len(e.Message.Calls()) > 0:
		line = clip.Line(e.Message.Text(), 2*lineBytes)
	case e.Name == events.TaskCompleted && e.AgentID != events.MainAgent:
		line = e.TaskStatus
	default:
		line = e.Text
	}
	if line != "" && e.AgentID != events.MainAgent && e.AgentID != "" {
		label := "[" + e.AgentID + "] "
		line = label + strings.ReplaceAll(line, "\n", "\n"+label)
	}
	return line
}
