package hooks

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/sdk"
	"github.com/verboo-kernel/verboo/rules/permission"
)

// agentAlias is the older name of the tool that starts a worker.
const agentAlias = "Task"

// A matcher picks tools, or whatever else a point matches on. The zero value
// picks all.
type matcher struct {
	names   []string
	pattern *regexp.Regexp
}

func parseMatcher(text string) (m matcher, err error) {
	separates := func(r rune) bool { return r == '|' || r == ',' || unicode.IsSpace(r) }
	special := func(r rune) bool {
		return !separates(r) && !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-'
	}
	switch text = strings.TrimSpace(text); {
	case text == "*":
	case !strings.ContainsFunc(text, special):
		m.names = strings.FieldsFunc(text, separates)
	default:
		m.pattern, err = regexp.Compile(text)
	}
	if err == nil && !m.matchesAll() && (m.matches(agentAlias) || m.matches("Agent")) {
		m.names = append(m.names, permission.ToolNames(agentAlias)...)
	}
	return m, err
}

func (m matcher) matchesAll() bool { return len(m.names) == 0 && m.pattern == nil }

func (m matcher) matches(subject string) bool {
	return m.matchesAll() || slices.Contains(m.names, subject) || m.pattern != nil && m.pattern.MatchString(subject)
}

// conditions says in a filter's language what matches does.
func (m matcher) conditions(field string) (alternatives []string) {
	for _, name := range m.names {
		alternatives = append(alternatives, fmt.Sprintf("%s == %q", field, name))
	}
	if m.pattern != nil {
		alternatives = append(alternatives, fmt.Sprintf("%s matches %q", field, m.pattern))
	}
	return alternatives
}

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
		if rule = "Edit(" + pattern; e.ToolName != "Write" {
			return false, nil
		}
	}
	// The rule holds if it is judged otherwise than one that fits no call.
	var judgements [2]events.Judgement
	for i, text := range []string{"NoTool", rule} {
		judge, err := permission.NewJudge(events.Policy{Deny: []events.Rule{{Text: text, Base: p.setup.Root}}}, p.setup.Project, nil)
		if err != nil {
			return false, err
		}
		judgements[i] = judge.Decide(permission.Subject{Cwd: e.Cwd, Mode: events.ModeBypass}, access)
	}
	return judgements[0].Reason != judgements[1].Reason, nil
}

func accessOf(ctx context.Context, host *sdk.Host, e *events.Event) (events.Access, error) {
	status, err := host.Status(ctx)
	for _, p := range status.Plugins {
		for _, tool := range p.Manifest.Tools {
			if tool.Name == e.ToolName {
				var arguments map[string]any
				err := wire.Unmarshal(e.ToolInput, &arguments)
				text := func(name string) string {
					value, _ := arguments[name].(string)
					return value
				}
				t := tool.Touches
				return events.Access{
					Tool: tool.Name, Effect: t.Effect,
					Reads: text(t.Reads), Writes: text(t.Writes), Runs: text(t.Runs), Reaches: text(t.Reaches), Names: text(t.Names),
				}, err
			}
		}
	}
	return events.Access{Tool: e.ToolName}, err
}
