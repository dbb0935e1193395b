// Package skills turns Markdown files into slash commands, and SKILL.md folders
// into commands that the model can also load by itself.
package skills

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/internal/peragent"
	"github.com/verboo-kernel/verboo/plugins/internal/workers"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const schema = `{"type":"object","required":["skill"],"properties":{"skill":{"type":"string"},"args":{"type":"string"}}}`

type plugin struct {
	atStart map[string]*definition // by path
	invoked peragent.Store[invocations]

	mu      sync.Mutex
	offered catalog
}

// New returns the plugin.
func New() *sdk.Plugin {
	p := &plugin{}
	return &sdk.Plugin{
		Name:        "skills",
		Description: "Loads Markdown commands and skills",
		PinnedFiles: []string{agentsSkills, claudeSkills, agentsCommands, claudeCommands},
		Configure:   p.configure,
	}
}

func (p *plugin) command(found *definition) func(context.Context, *sdk.Host, events.CommandCall) (events.CommandResult, error) {
	return func(ctx context.Context, host *sdk.Host, call events.CommandCall) (events.CommandResult, error) {
		d, err := found.reread()
		if err != nil {
			return events.CommandResult{}, err
		}
		task, err := d.task(ctx, use{host: host, scope: call.Scope, text: call.Text, byUser: true})
		if err != nil {
			return events.CommandResult{}, err
		}
		if d.fork {
			worker, err := fork(ctx, host, d, events.SpawnRequest{Ref: call.Ref, Task: task})
			switch {
			case err != nil:
				return events.CommandResult{}, err
			case worker.Result.Outcome != events.Success:
				return events.CommandResult{Output: worker.Report, ExitCode: 1}, nil
			}
			return events.CommandResult{Output: worker.Result.LastAssistantMessage}, nil
		}
		if d.agent != "" {
			task.Options = map[string]string{workers.AgentOption: d.agent}
		}
		return events.CommandResult{Task: &task}, p.note(ctx, host, call.Scope, d, task.Prompt)
	}
}

type loadInput struct {
	Skill string `json:"skill"`
	Args  string `json:"args"`
}

func (p *plugin) load(ctx context.Context, call *sdk.Call, skills skillList, in loadInput) (events.ToolResult, error) {
	// The name must be the one that the gate judged, which ignores case and no more.
	i := slices.IndexFunc(skills, func(d *definition) bool { return strings.EqualFold(d.name, in.Skill) })
	if i < 0 {
		return events.ToolResult{}, events.Errorf(events.CodeNotFound, "there is no skill %q for you%s", in.Skill, skills.nearest(in.Skill))
	}
	d, err := skills[i].reread()
	if err != nil {
		return events.ToolResult{}, err
	}
	task, err := d.task(ctx, use{host: call.Host, scope: call.Scope, text: in.Args})
	if err != nil {
		return events.ToolResult{}, err
	}
	if d.fork && call.AgentType != cmp.Or(d.agent, workers.GeneralPurpose) { // a forked skill must not fork itself for ever
		worker, err := fork(ctx, call.Host, d, events.SpawnRequest{Ref: call.Ref, Task: task, ToolUseID: call.ID})
		if err != nil {
			return events.ToolResult{}, err
		}
		return events.ToolResult{Text: worker.Report, Error: worker.Result.Error, Delivers: []string{worker.TaskID}}, nil
	}
	return events.ToolResult{Text: task.Prompt}, p.note(ctx, call.Host, call.Scope, d, task.Prompt)
}

// fork runs a task in a worker of its own, to its end.
func fork(ctx context.Context, host *sdk.Host, d *definition, r events.SpawnRequest) (events.Agent, error) {
	r.Type = cmp.Or(d.agent, workers.GeneralPurpose)
	worker, err := host.Spawn(ctx, r)
	if err != nil {
		return worker, err
	}
	done, err := host.Wait(ctx, events.WaitRequest{Ref: worker.Ref})
	if err != nil {
		_ = host.Stop(context.WithoutCancel(ctx), events.StopRequest{Ref: worker.Ref}) // the first error says more
	}
	return done, err
}
