// A stranger's plugin with checks of its own, one of which is careless with a secret.
package main

import (
	"context"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

func main() {
	sdk.Serve(&sdk.Plugin{Diagnose: func(_ context.Context, host *sdk.Host, _ events.Scope) []events.Finding {
		return []events.Finding{
			{Check: "token", Health: events.Warning, Detail: host.Setup.Secrets["TRACKER_TOKEN"] + " has expired", Remedy: "Log in again."},
			{Check: "grade", Health: "splendid"},
		}
	}})
}
