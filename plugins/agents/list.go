package agents

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/internal/workers"
	"github.com/verboo-kernel/verboo/plugins/sdk"
	"github.com/verboo-kernel/verboo/rules/filter"
)

// A listing is an agent as "verboo agents --json" shows it.
type listing struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Path        string   `json:"path"`
	Mode        string   `json:"mode"`
	Model       string   `json:"model"`
	Tools       []string `json:"tools"`
	Disabled    bool     `json:"disabled,omitzero"`
	Problems    []string `json:"problems,omitempty"`
}

func (p *plugin) list(ctx context.Context, host *sdk.Host, call events.CommandCall) (events.CommandResult, error) {
	asJSON := slices.Equal(call.Args, []string{"--json"})
	if len(call.Args) > 0 && !asJSON {
		return events.CommandResult{}, events.Errorf(events.CodeInvalid, "agents takes only --json, not %q", strings.Join(call.Args, " "))
	}
	status, err := host.Status(ctx)
	if err != nil {
		return events.CommandResult{}, err
	}
	var listings []listing
	var text []string
	for _, d := range p.catalog.all {
		l := d.listing(status)
		listings, text = append(listings, l), append(text, d.describe(l))
	}
	if asJSON {
		return events.CommandResult{Output: string(sdk.JSON(listings))}, nil
	}
	if call.SessionID != "" {
		own, err := workers.Of(ctx, host, call.Ref)
		if err != nil {
			return events.CommandResult{}, err
		}
		if len(own) > 0 {
			text = append(text, "Workers of this session:\n"+listWorkers(own))
		}
	}
	return events.CommandResult{Output: strings.Join(text, "\n\n")}, nil
}

func (d *definition) listing(status events.Status) listing {
	l := listing{
		Name: d.name, Description: d.description, Path: d.path, Mode: d.mode, Model: d.model,
		Tools: []string{}, Problems: slices.Clone(d.warnings),
	}
	if d.disabled != nil {
		l.Disabled, l.Problems = true, []string{d.disabled.Error()}
		return l
	}
	known, offered := d.toolsIn(status)
	if d.role.Tools != nil {
		offered = d.role.Tools
	}
	for _, tool := range offered {
		if !slices.ContainsFunc(d.role.Without, func(pattern string) bool { return matches(pattern, tool) }) {
			l.Tools = append(l.Tools, tool)
		}
	}
	// An MCP server's tools are not known before it runs.
	unknown := slices.DeleteFunc(slices.Concat(d.role.Tools, d.role.Without), func(pattern string) bool {
		return strings.HasPrefix(pattern, "mcp__") || slices.ContainsFunc(known, func(tool string) bool { return matches(pattern, tool) })
	})
	if len(unknown) > 0 && d.path != "" {
		l.Tools = slices.DeleteFunc(l.Tools, func(tool string) bool { return slices.Contains(unknown, tool) })
		l.Problems = append(l.Problems, fmt.Sprintf("%s: verboo has no tool named %s", d.path, strings.Join(unknown, ", ")))
	}
	return l
}

// toolsIn returns all tools, and those that the agent is offered outside any mode.
func (d *definition) toolsIn(status events.Status) (known, offered []string) {
	scope := events.Scope{Ref: events.Ref{AgentID: events.MainAgent}, AgentType: d.stem}
	if d.mode == subagent {
		scope.AgentID, scope.Depth = "worker", 1
	}
	now := &events.Event{Scope: scope}
	for _, plugin := range status.Plugins {
		for _, tool := range plugin.Manifest.Tools {
			known = append(known, tool.Name)
			condition, _ := filter.Compile(tool.Filter) // the host has checked it
			if ok, _ := condition.Holds(now); ok {
				offered = append(offered, tool.Name)
			}
		}
	}
	slices.Sort(offered)
	return known, offered
}

func matches(pattern, tool string) bool {
	matched, _ := path.Match(pattern, tool)
	return matched
}

func (d *definition) describe(l listing) string {
	traits := []string{d.mode}
	if d.disabled != nil {
		traits = []string{"DISABLED"}
	}
	if d.model != "" {
		traits = append(traits, d.model)
	}
	lines := []string{fmt.Sprintf("@%s (%s)", strings.Join(d.handles(), ", @"), strings.Join(traits, ", ")), d.summary}
	if d.disabled == nil {
		lines = append(lines, "tools: "+d.toolsInWords(l))
	}
	lines = append(lines, "from: "+cmp.Or(d.path, "built in"))
	for _, problem := range l.Problems {
		lines = append(lines, "problem: "+strings.TrimPrefix(strings.Replace(problem, d.path+":", "line ", 1), "line  "))
	}
	for i := range lines {
		lines[i] = prose.PlainLine(lines[i])
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n  ")
}

func (d *definition) toolsInWords(l listing) string {
	words := "all"
	if d.role.Tools != nil {
		words = cmp.Or(strings.Join(l.Tools, ", "), "none")
	} else if d.role.Without != nil {
		words += " but " + strings.Join(d.role.Without, ", ")
	}
	for _, entry := range d.narrowing {
		if entry.Decision == events.Deny {
			words += "; " + entry.Category + " only for"
		} else {
			words += fmt.Sprintf(" %q", entry.Pattern)
		}
	}
	if d.role.ReadOnly {
		words += "; read-only"
	}
	return words
}
