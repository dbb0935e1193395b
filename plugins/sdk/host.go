package sdk

import (
	"context"
	"sync/atomic"

	"github.com/verboo-kernel/verboo/events"
)

// A Host is the kernel, as one running plugin sees it.
type Host struct {
	*Client
	Setup events.Setup

	plugin *Plugin
	offers atomic.Pointer[Offers]
}

// Offer replaces what the plugin offers.
func (h *Host) Offer(ctx context.Context, offers Offers) error {
	h.offers.Store(&offers)
	return tell(ctx, h.Client, events.Offer, h.plugin.manifest(&offers))
}
