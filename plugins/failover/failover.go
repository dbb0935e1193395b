// Package failover carries a conversation to another model when its own is out
// of reach.
package failover

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/userjson"
	"github.com/verboo-kernel/verboo/plugins/internal/peragent"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	flag    = "fallback-model"
	setting = "fallbackModel"
)

// mendable are the failures that another model may not have.
const mendable = `outcome == "failed" && error_code in ["transient", "quota", "auth", "rejected", "invalid"]`

type plugin struct {
	models []string
	agents peragent.Store[attempts]
}

// attempts are the models that have failed an agent in its current task.
type attempts struct {
	mu     sync.Mutex
	task   string
	failed []string
	chosen string // the last to take their place
}

// New returns the plugin.
func New() *sdk.Plugin {
	p := &plugin{}
	return &sdk.Plugin{
		Name:        "failover",
		Description: "Goes on with another model when retries run out or a quota is spent",
		Flags:       []events.Flag{{Name: flag, Usage: "`models` to go on with when retries run out or a quota is spent, joined by commas"}},
		Settings:    []events.SettingKey{{Key: setting, NeedsTrust: true}},
		Configure:   p.configure,
		Diagnose:    p.diagnose,
	}
}

func (p *plugin) configure(setup events.Setup, offers *sdk.Offers) (err error) {
	if p.models, err = readModels(setup); len(p.models) == 0 {
		return err
	}
	offers.Guards = []sdk.Guard{
		{Guard: events.Guard{Events: []events.Name{events.SessionStart}}, Judge: p.check},
		{
			// Finding a local model may take as long as loading it, which has its own limit.
			Guard: events.Guard{Events: []events.Name{events.ModelFailed}, Filter: mendable, TimeoutMs: events.NoTimeout},
			Judge: p.fallBack,
		},
	}
	offers.Subscriptions = []sdk.Subscription{p.agents.Release()}
	return nil
}

func readModels(setup events.Setup) (models []string, err error) {
	var text string
	for _, s := range setup.Settings[setting] {
		var list []string
		if userjson.Decode(s, &list) == nil {
			text = strings.Join(list, ",")
		} else if userjson.Decode(s, &text) != nil {
			return nil, fmt.Errorf("%s: %s must be a model's name or a list of them", userjson.Place(s, 0), setting)
		}
	}
	if given, ok := setup.Flags[flag]; ok {
		text = given
	}
	for name := range strings.SplitSeq(text, ",") {
		if name = strings.TrimSpace(name); name != "" {
			models = append(models, name)
		}
	}
	return models, nil
}

// check reports a mistake in the list while the user is still there.
func (p *plugin) check(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	for _, name := range p.models {
		if !strings.HasPrefix(name, "ollama/") { // asking about one loads it into memory
			find(ctx, host, e.Ref, name)
		}
	}
	return events.Verdict{}, nil
}

func (p *plugin) diagnose(ctx context.Context, host *sdk.Host, _ events.Scope) (findings []events.Finding) {
	for _, name := range p.models {
		findings = append(findings, host.FindModel(ctx, setting, name))
	}
	return findings
}

func (p *plugin) fallBack(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	a := p.agents.Of(e.Ref)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.task != e.TaskID {
		a.task, a.failed, a.chosen = e.TaskID, nil, ""
	}
	// A mistake in the first choice should be seen. One in a fallback would be found too late.
	isFallback := a.chosen == e.Model
	if e.ErrorCode != events.CodeTransient && e.ErrorCode != events.CodeQuota && !isFallback {
		return events.Verdict{}, nil
	}
	if !slices.Contains(a.failed, e.Model) {
		a.failed = append(a.failed, e.Model)
	}
	for _, name := range p.models {
		if next, ok := find(ctx, host, e.Ref, name); ok && !slices.Contains(a.failed, next.Name) {
			host.Show(ctx, e.Ref, events.SlotNotice, fmt.Sprintf("Going on with %s, since %s failed: %.200s", next.Name, e.Model, e.Error))
			a.chosen = next.Name
			return events.Verdict{Retry: true, Model: next.Name}, nil
		}
	}
	return events.Verdict{}, nil
}

// find tells the user of a model that cannot be used.
func find(ctx context.Context, host *sdk.Host, agent events.Ref, name string) (events.Model, bool) {
	model, err := host.Model(ctx, name)
	if err != nil {
		host.Show(ctx, agent, events.SlotNotice, "A fallback model cannot be used: "+err.Error())
	}
	return model, err == nil
}
