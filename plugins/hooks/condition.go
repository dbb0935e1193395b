package hooks

import (
	"context"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/sdk"
	"github.com/verboo-kernel/verboo/rules/permission"
)

// holds reports whether a tool call meets the hook's "if". The rule is read as a
// deny rule is, so it holds for any part of a command, and for a command that is
// too hard to read.
func (p *plugin) holds(ctx context.Context, host *sdk.Host, h *hook, e *events.Event) (bool, error) {
	if h.If == "" || e.ToolName == "" {
		return h.If == "", nil
	}
	access, err := accessOf(ctx, host, e)
	if err != nil {
		return false, err
	}
	rule := h.If
	if pattern, ok := strings.CutPrefix(rule, "Write("); ok { // among permissions, Edit stands for every writer
		rule = "Edit(" + pattern
		if e.ToolName != "Write" {
			return false, nil
		}
	}
	judge, err := permission.NewJudge(events.Policy{Deny: []events.Rule{{Text: rule, Base: p.setup.Root}}}, p.setup.Project, nil)
	if err != nil {
		return false, err
	}
	// With permissions bypassed, only that rule can object.
	return judge.Decide(permission.Subject{Cwd: e.Cwd, Mode: events.ModeBypass}, access).Decision != events.Allow, nil
}

func accessOf(ctx context.Context, host *sdk.Host, e *events.Event) (events.Access, error) {
	status, err := host.Status(ctx)
	for _, p := range status.Plugins {
		for _, tool := range p.Manifest.Tools {
			if tool.Name == e.ToolName {
				var arguments map[string]any
				err := wire.Unmarshal(e.ToolInput, &arguments)
				return permission.AccessOf(tool, arguments), err
			}
		}
	}
	return events.Access{Tool: e.ToolName}, err
}
