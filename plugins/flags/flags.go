// Package flags evaluates run-time feature flags with GrowthBook's SDK, from a
// file or a server that the user names. Without either, it guards nothing, so
// it is never started and every flag has its default.
package flags

import (
	"context"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/internal/featureflag"
	"github.com/verboo-kernel/verboo/plugins/internal/userid"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

type plugin struct {
	mu     sync.Mutex
	source *source // nil if none is configured
	told   string  // the fault that the user last heard of
}

// New returns the plugin.
func New() *sdk.Plugin {
	p := &plugin{}
	return &sdk.Plugin{
		Name:        "flags",
		Description: "Evaluates feature flags",
		Settings:    []events.SettingKey{{Key: settingsKey, NeedsTrust: true}, {Key: userid.Key}},
		Offers: sdk.Offers{Commands: []sdk.Command{{
			Command: events.Command{Name: "flags", Description: "Show each feature flag's value and its source", Hint: "[--json]", Slash: true, Subcommand: true},
			Run:     p.list,
		}}},
		Configure: p.configure,
		Diagnose:  p.diagnose,
	}
}

func (p *plugin) configure(setup events.Setup, offers *sdk.Offers) error {
	s, err := readSettings(setup)
	if err != nil || s.File == "" && s.APIHost == "" {
		return err
	}
	p.source = &source{settings: s, setup: setup}
	offers.Guards = []sdk.Guard{{Guard: events.Guard{Events: []events.Name{featureflag.Point}}, Judge: p.answer}}
	return nil
}

func (p *plugin) answer(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.source.refresh(ctx, false)
	if warning := p.source.warning(); warning != p.told {
		p.told = warning
		if warning != "" {
			host.Show(ctx, e.Ref, events.SlotNotice, warning)
		}
	}
	result := p.source.evaluate(ctx, e.Key)
	if result == nil {
		return events.Verdict{}, nil
	}
	return events.Verdict{Data: sdk.JSON(featureflag.Answer{On: result.On})}, nil
}
