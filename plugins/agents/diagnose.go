package agents

import (
	"context"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

func (p *plugin) diagnose(ctx context.Context, host *sdk.Host, _ events.Scope) (findings []events.Finding) {
	status, err := host.Status(ctx)
	if err != nil {
		return []events.Finding{{Check: "agents", Health: events.Broken, Detail: err.Error()}}
	}
	var usable []string
	for _, d := range p.catalog.all {
		l, health := d.listing(status), events.Broken
		if !l.Disabled {
			usable, health = append(usable, d.stem), events.Warning
		}
		if l.Problems != nil {
			findings = append(findings, events.Finding{
				Check: d.stem, Health: health, Detail: strings.Join(l.Problems, "\n"), Remedy: "Mend the file; docs/agents.md lists its fields.",
			})
		}
		if !l.Disabled && d.model != "" {
			if found := host.FindModel(ctx, d.path, d.model); found.Health != events.Healthy {
				found.Check, found.Health = d.stem, events.Warning
				findings = append(findings, found)
			}
		}
	}
	return append(findings, events.Finding{Check: "usable", Health: events.Healthy, Detail: strings.Join(usable, ", ")})
}
