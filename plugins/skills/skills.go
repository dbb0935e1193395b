// Package skills turns Markdown files into slash commands, and SKILL.md folders
// into commands that the model can also load by itself.
package skills

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/plugins/internal/peragent"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	schema = `{"type":"object","required":["skill"],"properties":{"skill":{"type":"string"},"args":{"type":"string"}}}`
	// agentOption names the agent that a task is cast as.
	agentOption = "agent"
)

type plugin struct {
	skills  []*definition // that the model may load
	invoked peragent.Store[invocations]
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

func (p *plugin) configure(setup events.Setup, offers *sdk.Offers) error {
	if setup.Subcommand != "" {
		return nil
	}
	definitions, faults := discover(setup)
	offers.Notices = faults
	if i := slices.IndexFunc(definitions, func(d *definition) bool { return d.withheld }); i >= 0 {
		offers.Notices = append(offers.Notices, `This project is not trusted, so allowed-tools does not count in its commands and skills, such as /`+
			definitions[i].name+`. Run "verboo trust" to review.`)
	}
	for _, d := range definitions {
		if d.forModel {
			p.skills = append(p.skills, d)
		}
		if d.forUser {
			offers.Commands = append(offers.Commands, sdk.Command{
				Command: events.Command{Name: d.name, Description: clip.Head(d.description, 200), Hint: d.hint, Slash: true},
				Run:     p.command(d),
			})
		}
	}
	if slices.ContainsFunc(definitions, func(d *definition) bool { return d.skill }) {
		offers.Contexts = []sdk.Context{{Context: events.Context{Name: "skills in use", Recap: true}, Take: p.recap}}
		offers.Subscriptions = []sdk.Subscription{p.invoked.Release()}
	}
	if len(p.skills) > 0 {
		// The list is part of the tool, so an agent that lacks the tool is spared it.
		offers.Tools = []sdk.Tool{{
			Name: "Skill", Description: p.list(), Run: sdk.Typed(schema, p.load),
			Touches: events.Touches{Names: "skill", Effect: events.EffectNone}, TimeoutMs: events.NoTimeout,
		}}
	}
	return nil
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
			worker, err := fork(ctx, host, call.Ref, d, task)
			if err == nil && worker.Result.Outcome != events.Success {
				return events.CommandResult{Output: worker.Report, ExitCode: 1}, nil
			} else if err != nil {
				return events.CommandResult{}, err
			}
			return events.CommandResult{Output: worker.Result.LastAssistantMessage}, nil
		}
		if d.agent != "" {
			task.Options = map[string]string{agentOption: d.agent}
		}
		return events.CommandResult{Task: &task}, p.note(ctx, host, call.Scope, d, task.Prompt)
	}
}

type loadInput struct {
	Skill string `json:"skill"`
	Args  string `json:"args"`
}

func (p *plugin) load(ctx context.Context, call *sdk.Call, in loadInput) (events.ToolResult, error) {
	// The name must be the one that the gate judged, which ignores case and no more.
	i := slices.IndexFunc(p.skills, func(d *definition) bool { return strings.EqualFold(d.name, in.Skill) })
	if i < 0 {
		return events.ToolResult{}, events.Errorf(events.CodeNotFound, "there is no skill %q for you%s", in.Skill, p.nearest(in.Skill))
	}
	d, err := p.skills[i].reread()
	if err != nil {
		return events.ToolResult{}, err
	}
	task, err := d.task(ctx, use{host: call.Host, scope: call.Scope, text: in.Args})
	if err != nil {
		return events.ToolResult{}, err
	}
	if d.fork && call.AgentType != cmp.Or(d.agent, generalAgent) { // a forked skill must not fork itself for ever
		worker, err := fork(ctx, call.Host, call.Ref, d, task)
		if err != nil {
			return events.ToolResult{}, err
		}
		return events.ToolResult{Text: worker.Report, Error: worker.Result.Error, Delivers: []string{worker.TaskID}}, nil
	}
	return events.ToolResult{Text: task.Prompt}, p.note(ctx, call.Host, call.Scope, d, task.Prompt)
}

const generalAgent = "general-purpose"

// fork runs a task in a worker of its own, to its end.
func fork(ctx context.Context, host *sdk.Host, parent events.Ref, d *definition, task events.Task) (events.Agent, error) {
	worker, err := host.Spawn(ctx, events.SpawnRequest{Ref: parent, Task: task, Type: cmp.Or(d.agent, generalAgent)})
	if err != nil {
		return worker, err
	}
	done, err := host.Wait(ctx, events.WaitRequest{Ref: worker.Ref})
	if err != nil {
		_ = host.Stop(context.WithoutCancel(ctx), events.StopRequest{Ref: worker.Ref}) // the first error says more
	}
	return done, err
}
