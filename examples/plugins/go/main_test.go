package main

import (
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
	"github.com/verboo-kernel/verboo/plugins/sdk/sdktest"
)

func TestAsksBeforeForcedPushes(t *testing.T) {
	bench := sdktest.Start(t, plugin(), events.Setup{})
	for command, want := range map[string]events.Decision{
		"git push --force":        events.Ask,
		"git push -uf origin fix": events.Ask,
		"git push origin +main":   events.Ask,
		"git push origin my-fix":  "",
		"git status":              "",
	} {
		input := sdk.JSON(map[string]string{"command": command})
		got := bench.Guard(&events.Event{Name: events.PreToolUse, ToolName: "Bash", ToolInput: input})
		if got.Decision != want {
			t.Errorf("%s: got %q, want %q", command, got.Decision, want)
		}
	}
}
