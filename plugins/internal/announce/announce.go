// Package announce records events that the user must hear of.
package announce

import (
	"context"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// Record records e, and has its Text shown once. A headless run prints events
// only as progress, so there the text goes as a notice instead.
func Record(ctx context.Context, host *sdk.Host, e events.Event) error {
	if !e.Interactive && e.Text != "" {
		host.Show(ctx, e.Ref, events.SlotNotice, e.Text)
		e.Text = ""
	}
	return host.Record(ctx, e)
}
