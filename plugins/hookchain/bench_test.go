package hookchain_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func report(b *testing.B, milliseconds []float64) {
	slices.Sort(milliseconds)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(milliseconds[len(milliseconds)/2], "median-ms")
	b.ReportMetric(milliseconds[len(milliseconds)*95/100], "p95-ms")
}

// BenchmarkDecide1000Rules reports a running engine's own clock, from its look at
// the file to the guards' verdict. All rules have the event's trigger; the last matches.
func BenchmarkDecide1000Rules(b *testing.B) {
	conditions := []string{
		`"expr": "tool_name == 'Read' && tool_input.file_path contains 'deploy-%d'"`,
		`"toolNames": ["Read"], "errorIncludes": ["code %d!"]`,
		`"eventFieldEquals": {"tool_input.file_path": "%d.txt"}`,
	}
	var rules []string
	for i := range 999 {
		rules = append(rules, fmt.Sprintf(`{"id": "r%d", `+toolFails+`, "condition": {`+conditions[i%3]+`}, "actions": [`+notify+`]}`, i, i))
	}
	w := newWorld(b, unguarded(append(rules, `{"id": "last", `+toolFails+`, "actions": [{"type": "warm_remote_capacity"}]}`)...))
	s := w.Open()
	for i := 0; b.Loop(); i++ {
		w.Model.Add(scripted.Call("Read", scripted.Args{"file_path": fmt.Sprint("missing-", i)}), scripted.Say("Done."))
		s.Turn("go")
	}
	var times []float64
	for _, e := range w.Events("RuleDecided") {
		times = append(times, e.DurationMs)
	}
	report(b, times)
}

// BenchmarkFailureToFallback runs from a task's failure to the arrival of its
// fallback's first request, with a cooldown and a de-duplication window to store.
func BenchmarkFailureToFallback(b *testing.B) {
	w := newWorld(b, `{"defaultCooldownMs": 1, "defaultDedupWindowMs": 1, "rules": [`+retry+`]}`)
	s := w.Open()
	awaitEngine(b, s)
	var times []float64
	for i := 0; b.Loop(); i++ {
		w.Model.Add(scripted.GiveUp(fmt.Sprint("no luck ", i)), scripted.Say("Mended."))
		s.Turn("go")
		failure := s.Await(events.TaskCompleted, func(e events.Event) bool { return e.Outcome == events.Failed })
		times = append(times, w.Model.Requests()[2*i+1].Time.Sub(failure.Time).Seconds()*1000)
	}
	report(b, times)
}
