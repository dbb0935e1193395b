// Package plan offers plan mode: the agent reads, writes a plan, and changes
// nothing else until the user approves it.
//
// The session's permission mode is the truth, since a flag, a setting or a front
// end may set it too. The plugin keeps its own mode, which holds the prompt and
// the one writable folder, in step with that.
package plan

import (
	"cmp"
	"context"
	_ "embed" // the prompt
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	modeName = "plan"
	plans    = ".verboo/plans/*.md"

	planning  = `agent_id == "main" && permission_mode == "plan"`
	outOfStep = `agent_id == "main" && (permission_mode == "plan") != ("plan" in modes)`
)

//go:embed prompt.md
var prompt string

type plugin struct {
	// before holds, by session, the permission mode that the plugin left for plan
	// mode. Where it knows none, approval leads to the default mode.
	before sync.Map
}

// New returns the plugin.
func New() *sdk.Plugin {
	p := &plugin{}
	return &sdk.Plugin{
		Name:        "plan",
		Description: "Plans read-only, and asks for approval before work starts",
		Offers: sdk.Offers{
			Tools: []sdk.Tool{{
				Name:        "EnterPlanMode",
				Description: "Plan read-only and get the user's approval first. Use it for complex tasks: many files, or several possible designs.",
				Touches:     events.Touches{Effect: events.EffectNone},
				Filter:      `agent_id == "main" && permission_mode != "plan"`,
				Run:         sdk.Typed(`{"type":"object","properties":{}}`, p.enter),
			}, {
				Name:        "ExitPlanMode",
				Description: "Ask the user to approve the plan: the text in plan, or else the plan file that you wrote last.",
				Touches:     events.Touches{Effect: events.EffectNone},
				Filter:      planning,
				TimeoutMs:   events.NoTimeout,
				Run:         sdk.Typed(`{"type":"object","properties":{"plan":{"type":"string"}}}`, p.propose),
			}},
			Commands: []sdk.Command{{
				Command: events.Command{Name: "plan", Description: "Plan read-only before anything changes", Hint: "[TASK | show | off]", Slash: true},
				Run:     p.command,
			}},
			Contexts: []sdk.Context{
				{Context: events.Context{Name: "plan", Recap: true, Filter: `agent_id == "main"`}, Take: recap},
				{Context: events.Context{
					Name: "planning", Filter: `agent_id == "main" && !interactive`,
					Text: "No user is there to approve a plan, so plan mode would end this run. Enter it only if a plan is what was asked for.",
				}},
			},
			Guards: []sdk.Guard{{
				Guard: events.Guard{Events: []events.Name{events.SessionStart, events.TaskStarted}, Filter: outOfStep},
				Judge: func(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
					return events.Verdict{}, p.follow(ctx, host, e)
				},
			}},
			Subscriptions: []sdk.Subscription{{
				Subscription: events.Subscription{Events: []events.Name{events.SettingChanged}, Durable: true, Holds: true},
				Handle:       p.follow,
			}},
		},
	}
}

// follow goes by the session as it is now, since its event may be an old one.
func (p *plugin) follow(ctx context.Context, host *sdk.Host, e *events.Event) error {
	agents, err := host.List(ctx, e.Ref)
	if err != nil {
		return err
	}
	return p.match(ctx, host, agents[0].Scope)
}

func (p *plugin) match(ctx context.Context, host *sdk.Host, main events.Scope) error {
	on := main.PermissionMode == events.ModePlan
	if on == slices.Contains(main.Modes, modeName) {
		return nil
	}
	if !on {
		p.before.Delete(main.SessionID)
	}
	return host.SetMode(ctx, events.ModeRequest{Ref: main.Ref, Leave: !on, Mode: events.Mode{
		Name: modeName, Prompt: placed(host, prompt), Limits: events.Limits{ReadOnly: true, Writable: []string{plans}},
	}})
}

// placed puts the plan's whole path in a text, since the agent's folder may lie
// below the project's root.
func placed(host *sdk.Host, text string) string {
	return strings.ReplaceAll(text, "PLAN_FILE", filepath.Join(host.Setup.Root, strings.Replace(plans, "*", "<short-name>", 1)))
}

// turn switches plan mode on or off.
func (p *plugin) turn(ctx context.Context, host *sdk.Host, main events.Scope, on bool) error {
	if on == (main.PermissionMode == events.ModePlan) {
		return nil
	}
	next := events.ModePlan
	if on {
		p.before.Store(main.SessionID, main.PermissionMode)
	} else {
		stored, _ := p.before.Load(main.SessionID)
		next, _ = stored.(events.PermissionMode)
	}
	agent, err := host.Set(ctx, events.SetRequest{Ref: main.Ref, PermissionMode: cmp.Or(next, events.ModeDefault)})
	if err != nil {
		return err
	}
	return p.match(ctx, host, agent.Scope)
}

func (p *plugin) enter(ctx context.Context, call *sdk.Call, _ struct{}) (events.ToolResult, error) {
	return events.ToolResult{Text: placed(call.Host, "Plan mode is on. Write the plan to PLAN_FILE, then call ExitPlanMode.")},
		p.turn(ctx, call.Host, call.Scope, true)
}

func (p *plugin) command(ctx context.Context, host *sdk.Host, call events.CommandCall) (events.CommandResult, error) {
	switch text := strings.TrimSpace(call.Text); {
	case text == "show":
		plan, err := current(ctx, host, call.Scope)
		return events.CommandResult{Output: cmp.Or(plan.Text, "There is no plan yet.")}, err
	case text == "off" || text == "" && call.PermissionMode == events.ModePlan:
		return events.CommandResult{Output: "Plan mode is off."}, p.turn(ctx, host, call.Scope, false)
	case text == "" || text == "on":
		return events.CommandResult{Output: "Plan mode is on: nothing changes until you approve a plan. /plan off ends it."},
			p.turn(ctx, host, call.Scope, true)
	default:
		return events.CommandResult{Task: &events.Task{Prompt: text}}, p.turn(ctx, host, call.Scope, true)
	}
}
