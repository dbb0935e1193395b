// Package wide times the built verboo's features, each at a usual size and at
// ten times that, to show that no cost grows faster than its work:
//
//	go test ./tests/wide -bench . -benchtime 1x
//
// cpu-ms is the CPU time of verboo and all that it started. wall-ms includes the
// scripted model, whose own CPU time is model-ms. The package needs Linux.
package wide

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

const answer = "Finished."

// sizes runs a benchmark at the usual size and at ten times that.
func sizes(b *testing.B, name string, usual int, run func(b *testing.B, n int)) {
	for _, n := range []int{usual, 10 * usual} {
		b.Run(fmt.Sprint(name, "=", n), func(b *testing.B) { run(b, n) })
	}
}

// newWorld has a model for each protocol, named after it, with a window that nothing fills.
func newWorld(b *testing.B, moreSettings string) *e2e.World {
	w := e2e.New(b)
	const model = `{"contextWindow": 100000000, "inputPrice": 1, "outputPrice": 1}`
	w.Settings(fmt.Sprintf(`{%[3]s "model": "messages/m",
		"models": {"messages/m": %[2]s, "responses/m": %[2]s, "chat/m": %[2]s},
		"providers": {
			"messages": {"type": "anthropic", "baseUrl": %[1]q},
			"responses": {"type": "openai", "baseUrl": %[1]q},
			"chat": {"type": "openai-chat", "baseUrl": %[1]q}}}`, w.Model.URL, model, moreSettings))
	return w
}

func eachProtocol(b *testing.B, run func(b *testing.B, modelFlag string)) {
	for _, protocol := range []string{"messages", "responses", "chat"} {
		b.Run(protocol, func(b *testing.B) { run(b, "--model="+protocol+"/m") })
	}
}

// A way takes one prompt through verboo, up to the answer and the exit.
type way func(w *e2e.World, flags ...string)

// measure times a way in, with the model giving the replies and then the answer.
// Replies that end in text bring the answer themselves. The last tool result must hold want.
func measure(b *testing.B, w *e2e.World, run way, replies []scripted.Reply, want string, flags ...string) {
	e2e.Binary(b)
	// A plugin that outlives verboo becomes our child, so that its time is counted.
	e2e.NoError(b, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	reap(b)
	var wall time.Duration
	tree, model := cpuTime(b, unix.RUSAGE_CHILDREN), cpuTime(b, unix.RUSAGE_SELF)
	for b.Loop() {
		w.Model.Add(replies...)
		if len(replies) == 0 || len(replies[len(replies)-1].Calls) > 0 {
			w.Model.Add(scripted.Say(answer))
		}
		began := time.Now()
		run(w, flags...)
		wall += time.Since(began)
		reap(b)
		e2e.Contains(b, w.Model.Last().LastResult().Text, want)
	}
	report := func(d time.Duration, unit string) { b.ReportMetric(d.Seconds()*1000/float64(b.N), unit) }
	b.ReportMetric(0, "ns/op")
	report(wall, "wall-ms")
	report(cpuTime(b, unix.RUSAGE_CHILDREN)-tree, "cpu-ms")
	report(cpuTime(b, unix.RUSAGE_SELF)-model, "model-ms")
}

func reap(b *testing.B) {
	e2e.Eventually(b, "the end of all processes", func() bool {
		for {
			if pid, err := unix.Wait4(-1, nil, unix.WNOHANG, nil); pid <= 0 {
				return errors.Is(err, unix.ECHILD)
			}
		}
	})
}

func cpuTime(b *testing.B, who int) time.Duration {
	var usage unix.Rusage
	e2e.NoError(b, unix.Getrusage(who, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
