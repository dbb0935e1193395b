// Package agents offers custom agents, the tools that delegate work to them,
// and coordinator mode. The task tree itself is the kernel's.
package agents

import (
	_ "embed" // the prompts
	"fmt"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/internal/workers"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// findPoint is where another plugin asks whether an agent_type can run.
const findPoint events.Name = "FindAgent"

//go:embed prompts/worker.md
var workerPrompt string

type settings struct {
	// BackgroundAfterMs is how long a foreground worker runs before it may be moved
	// to the background. Zero means never.
	BackgroundAfterMs int64 `json:"backgroundAfterMs"`
}

type plugin struct {
	settings
	catalog catalog
}

// New returns the plugin.
func New() *sdk.Plugin {
	p := &plugin{settings: settings{BackgroundAfterMs: (2 * time.Minute).Milliseconds()}}
	return &sdk.Plugin{
		Name:        "agents",
		Description: "Custom agents, workers and coordinator mode",
		Flags: []events.Flag{
			{Name: workers.AgentOption, Usage: "run as the agent of this `name` (see verboo agents)"},
			{Name: coordinatorMode, Usage: "lead workers, and do no work directly", Switch: true},
		},
		Settings:    []events.SettingKey{{Key: "workers"}},
		PinnedFiles: folders,
		Configure:   p.configure,
		Diagnose:    p.diagnose,
		Offers: sdk.Offers{
			Commands: []sdk.Command{
				{Command: events.Command{
					Name: "agents", Description: "List the agents, with any problems", Hint: "[--json]", Slash: true, Subcommand: true,
				}, Run: p.list},
				{Command: events.Command{
					Name: coordinatorMode, Description: "Lead workers, and do no work directly", Hint: "[TASK | off]", Slash: true,
				}, Run: toggleCoordinator},
			},
			Contexts: []sdk.Context{
				{Context: events.Context{Name: "worker", Text: workerPrompt, Filter: `depth > 0`}},
				{Context: events.Context{Name: "workers", Recap: true}, Take: recapWorkers},
			},
			Guards: []sdk.Guard{{
				Guard: events.Guard{Events: []events.Name{events.TaskStarted}, Filter: `agent_type != "" || options.agent != ""`},
				Judge: p.assignRole,
			}, {
				Guard: events.Guard{Events: []events.Name{events.UserPromptSubmit}, Filter: `prompt contains "@"`},
				Judge: p.answerMentions,
			}, {
				Guard: events.Guard{Events: []events.Name{findPoint}},
				Judge: p.confirm,
			}},
		},
	}
}

func (p *plugin) configure(setup events.Setup, offers *sdk.Offers) error {
	if err := sdk.DecodeSettings(setup, "workers", &p.settings); err != nil {
		return err
	}
	p.catalog = load(setup)
	if name := setup.Flags[workers.AgentOption]; name != "" {
		if _, err := p.catalog.usable(name); err != nil {
			return fmt.Errorf("--agent: %w", err)
		}
	}
	if setup.Flags[coordinatorMode] == "true" {
		offers.Guards = append(offers.Guards, sdk.Guard{
			Guard: events.Guard{Events: []events.Name{events.SessionStart}}, Judge: startAsCoordinator,
		})
	}
	offers.Tools = p.tools()
	for _, d := range p.catalog.all {
		if d.disabled != nil && setup.Subcommand == "" {
			offers.Notices = append(offers.Notices, d.refusal().Error())
		}
		for _, name := range d.handles() {
			if p.catalog.byHandle[name] == d {
				offers.Commands = append(offers.Commands, d.command(name))
			}
		}
	}
	return nil
}
