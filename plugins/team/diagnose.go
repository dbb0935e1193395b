package team

import (
	"context"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// diagnose calls no webhook, since people would read the message.
func (p *plugin) diagnose(context.Context, *sdk.Host, events.Scope) (findings []events.Finding) {
	if p.roster == nil {
		return nil
	}
	for _, m := range p.roster.Members {
		if m.obstacle != "" {
			findings = append(findings, events.Finding{
				Check: m.Name, Health: events.Warning, Detail: "the webhook will not be called: " + m.obstacle, Remedy: `Mend that, and try "verboo team test".`,
			})
		} else if m.address != nil {
			findings = append(findings, events.Finding{Check: m.Name, Health: events.Healthy, Detail: `has a webhook; "verboo team test" calls it`})
		}
	}
	return findings
}
