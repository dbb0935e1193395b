package flags

import (
	"context"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

func (p *plugin) diagnose(ctx context.Context, _ *sdk.Host, _ events.Scope) []events.Finding {
	switch l := p.listing(ctx); {
	case l.Warning != "":
		return []events.Finding{{Check: "feature flags", Health: events.Warning, Detail: l.Warning, Remedy: `Mend the source, or the setting "` + settingsKey + `".`}}
	case l.From != "":
		return []events.Finding{{Check: "feature flags", Health: events.Healthy, Detail: "read from " + l.From}}
	}
	return nil
}
