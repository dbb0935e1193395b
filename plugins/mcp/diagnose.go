package mcp

import (
	"context"
	"fmt"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

func (p *plugin) diagnose(ctx context.Context, _ *sdk.Host, _ events.Scope) (findings []events.Finding) {
	<-p.started
	ctx, cancel := context.WithTimeout(ctx, listWait)
	defer cancel()
	errs := p.connectAll(ctx)
	for i, s := range p.enabled() {
		found := events.Finding{Check: s.name, Health: events.Healthy}
		if errs[i] != nil {
			found.Health, found.Remedy = events.Broken, fmt.Sprintf(`Mend its entry at %s, or run "verboo mcp remove %s".`, s.place, s.name)
		}
		found.Detail = s.state()
		findings = append(findings, found)
	}
	return findings
}
