package host

import (
	"context"
	"time"

	"github.com/verboo-kernel/verboo/events"
)

// diagnoseTimeout leaves room for checks that start or load something.
const diagnoseTimeout = 3 * time.Minute

// Diagnose starts a plugin that was added, and returns the findings of its own
// checks, if it has any.
func (h *Host) Diagnose(ctx context.Context, name string, scope events.Scope) ([]events.Finding, error) {
	p := h.find(name)
	if _, err := p.instance(ctx); err != nil || !p.manifest.Load().Diagnoses {
		return nil, err
	}
	return call(ctx, p, diagnoseTimeout, events.Diagnose, scope)
}
