package permission

import (
	"slices"

	"github.com/verboo-kernel/verboo/events"
)

// Wider reports whether mode a lets an agent do more without asking than b.
func Wider(a, b events.PermissionMode) bool {
	rising := []events.PermissionMode{events.ModePlan, events.ModeDefault, events.ModeAcceptEdits, events.ModeSandbox, events.ModeBypass}
	return slices.Index(rising, a) > slices.Index(rising, b)
}
