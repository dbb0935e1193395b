package flags_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func TestCompactCachePrefix(t *testing.T) {
	w := newWorld(t, "{}", "")
	w.Model.Handle(func(*scripted.Request) scripted.Reply { return scripted.Say("a reply") })
	s := w.Open()
	for _, on := range []bool{false, true} {
		w.Write(flagsFile, fmt.Sprintf(`{"tengu_compact_cache_prefix": %v}`, on))
		for range 3 {
			s.Turn(strings.Repeat("a long prompt ", 2000))
		}
		before := len(w.Model.Requests())
		s.Submit("/compact")
		requests := w.Model.Requests()
		turn, summary := requests[before-1], requests[before]
		if cached := summary.System == turn.System && summary.Messages[0].Text == turn.Messages[0].Text; cached != on {
			t.Errorf("the flag is %v, and the prefix was reused: %v", on, cached)
		}
	}
}

func TestAutoBackgroundAgents(t *testing.T) {
	for _, on := range []bool{false, true} {
		t.Run(fmt.Sprint(on), func(t *testing.T) {
			w := newWorld(t, fmt.Sprintf(`{"tengu_auto_background_agents": %v}`, on), `"workers": {"backgroundAfterMs": 1}`)
			release, results := make(chan struct{}), make(chan string, 1)
			w.Model.Handle(func(r *scripted.Request) scripted.Reply {
				switch isWorker := strings.Contains(r.Messages[0].Text, "the long job"); {
				case isWorker && len(r.Messages) == 1:
					return scripted.Shell("true") // which outlasts the millisecond
				case isWorker && on:
					return scripted.Reply{Text: "the report", Hold: release}
				case isWorker:
					return scripted.Say("the report")
				case len(r.Messages) == 1:
					return scripted.Call("Agent", scripted.Args{"prompt": "the long job"})
				case len(r.Messages) == 3:
					results <- r.LastResult().Text
					close(release)
				}
				return scripted.Say("done")
			})
			w.Headless("delegate", e2e.Bypass).Want(0)
			result, requests := <-results, w.Model.Requests()
			if strings.Contains(result, "in the background") != on || !requests[len(requests)-1].Contains("the report") {
				t.Errorf("the call returned %q, or the report never came", result)
			}
		})
	}
}
