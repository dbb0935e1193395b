package node

import (
	"testing"

	"github.com/verboo-kernel/verboo/events"
)

func TestATaskNeverWidensTheNodesMode(t *testing.T) {
	for _, c := range []struct{ node, asked, want events.PermissionMode }{
		{events.ModeBypass, events.ModeSandbox, events.ModeSandbox},
		{events.ModeAcceptEdits, events.ModeBypass, events.ModeAcceptEdits},
		{events.ModeAcceptEdits, events.ModeSandbox, events.ModeAcceptEdits},
		{events.ModeAcceptEdits, events.ModeDefault, events.ModeDefault},
		{events.ModeSandbox, events.ModeAcceptEdits, events.ModeSandbox},
		{events.ModeSandbox, events.ModePlan, events.ModePlan},
		{events.ModePlan, events.ModeDefault, events.ModePlan},
	} {
		if got := stricter(c.node, c.asked); got != c.want {
			t.Errorf("a node in %s gave %s to a task that asked for %q", c.node, got, c.asked)
		}
	}
}
