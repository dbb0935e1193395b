package headless

import (
	"testing"

	"github.com/verboo-kernel/verboo/events"
)

func TestProgressNamesAWorkerOnEachLine(t *testing.T) {
	t.Parallel()
	for agent, want := range map[string]string{
		events.MainAgent: "The agent says: done\nThe check failed",
		"fallback-1":     "[fallback-1] The agent says: done\n[fallback-1] The check failed",
	} {
		e := &events.Event{Name: "Verified", Scope: events.Scope{Ref: events.Ref{AgentID: agent}}, Text: "The agent says: done\nThe check failed"}
		if got := progress(e); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
