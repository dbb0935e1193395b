package voice

import (
	"context"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// diagnose neither opens the microphone nor asks the server.
func (p *plugin) diagnose(ctx context.Context, host *sdk.Host, scope events.Scope) []events.Finding {
	finding := events.Finding{Check: "voice", Health: events.Healthy}
	recorder, err := p.settings.recorder()
	if _, refusal := p.settings.admit(ctx, host, scope.Ref); refusal != nil {
		err = refusal
	}
	if err == nil {
		if p.settings.Recorder != "" {
			recorder[0] = "your own command" // which may hold a secret
		}
		finding.Detail = "records with " + recorder[0] + ", and sends to " + p.settings.endpoint.Host
		return []events.Finding{finding}
	}
	finding.Health, finding.Detail, finding.Remedy = events.Warning, "/voice is not ready", err.Error()
	if host.Setup.Settings[settingsKey] == nil {
		finding.Health = events.Absent
	}
	return []events.Finding{finding}
}
