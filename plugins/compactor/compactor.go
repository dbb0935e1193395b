// Package compactor keeps conversations inside their model's window, by clearing
// old tool results and by summarising. It destroys nothing: each change is a new
// view of the journal, which is also the only store of its own state.
package compactor

import (
	"context"
	"fmt"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/internal/peragent"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	settingsKey = "compaction"
	// preCompact is the point that is consulted before a summary, and may refuse it.
	preCompact = events.Name("PreCompact")
	metric     = "verboo_compactions_total"
)

type settings struct {
	Model           string  `json:"model"`
	Auto            bool    `json:"auto"`
	ClearAfterHours float64 `json:"clearResultsAfterHours"` // zero for never
}

func (s settings) maxAge() time.Duration {
	return time.Duration(s.ClearAfterHours * float64(time.Hour))
}

type plugin struct {
	settings
	agents peragent.Store[agent]
}

// New returns the plugin.
func New() *sdk.Plugin {
	p := &plugin{settings: settings{Auto: true, ClearAfterHours: 36}}
	slash := func(name, hint, description string) events.Command {
		return events.Command{Name: name, Hint: hint, Description: description, Slash: true}
	}
	return &sdk.Plugin{
		Name:        "compactor",
		Description: "Keeps conversations inside the context window",
		Settings:    []events.SettingKey{{Key: settingsKey}},
		Offers: sdk.Offers{
			Tools: []sdk.Tool{recallTool()},
			Commands: []sdk.Command{
				{Command: slash("compact", "[up_to N | from N] [focus] | undo", "Summarise the conversation to free context"), Run: p.compactCommand},
				{Command: slash("context", "", "Show the turns and where the tokens go"), Run: p.contextCommand},
				{Command: slash("pin", "[note]", "Keep a note word for word through compaction"), Run: p.pin},
				{Command: slash("unpin", "N", "Remove a pinned note"), Run: p.unpin},
			},
			Contexts:      []sdk.Context{{Context: events.Context{Name: "pinned notes", Recap: true}, Take: p.recapPins}},
			Subscriptions: []sdk.Subscription{p.agents.Release()},
			Metrics: []events.Metric{{
				Name: metric, Type: "counter", Labels: []string{"kind", "outcome"}, Help: "Attempts to free context.",
			}},
		},
		Configure: p.configure,
		Diagnose: func(ctx context.Context, host *sdk.Host, _ events.Scope) []events.Finding {
			if p.Model == "" {
				return nil
			}
			return []events.Finding{host.FindModel(ctx, settingsKey+".model", p.Model)}
		},
	}
}

func (p *plugin) configure(setup events.Setup, offers *sdk.Offers) error {
	if err := sdk.DecodeSettings(setup, settingsKey, &p.settings); err != nil {
		return err
	}
	if p.ClearAfterHours < 0 || p.ClearAfterHours > 1e6 {
		return fmt.Errorf("compaction.clearResultsAfterHours must be from 0 (never) to a million, not %g", p.ClearAfterHours)
	}
	needed := nearWarning
	if p.maxAge() > 0 {
		needed += fmt.Sprintf(" || oldest_result_age_ms > %d", p.maxAge().Milliseconds())
	}
	// A summary takes as long as its model requests, which bound themselves. Other
	// guards go first, since they may choose another model.
	guard := func(name events.Name, filter string) events.Guard {
		filter = `purpose == "" && (` + filter + `)` // a plugin's request is not the conversation
		return events.Guard{Events: []events.Name{name}, Filter: filter, Order: 100, TimeoutMs: events.NoTimeout}
	}
	offers.Guards = []sdk.Guard{
		{Guard: guard(events.UserPromptSubmit, promptMayNotFit), Judge: p.beforePrompt},
		{Guard: guard(events.ModelRequest, needed), Judge: p.beforeRequest},
		{Guard: guard(events.ModelFailed, `error_code == "overflow"`), Judge: p.afterOverflow},
	}
	return nil
}
