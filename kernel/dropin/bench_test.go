package dropin_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
	"github.com/verboo-kernel/verboo/kernel/dropin"
	"github.com/verboo-kernel/verboo/kernel/host"
)

// BenchmarkToolCall checks the arguments, and crosses the bus to another process and back.
func BenchmarkToolCall(b *testing.B) {
	b.Setenv("HOME", b.TempDir())
	h, err := host.Alone(host.Options{LogDir: b.TempDir(), Sweeper: []string{"true"}})
	e2e.NoError(b, err)
	defer h.Close()
	p := dropin.Plugin{File: dropin.At(put(e2e.New(b), b.TempDir()+"/echo", mockScript("Echo"))), Manifest: events.Manifest{Name: "echo"}}
	h.Add(p.Source(events.Setup{}))
	if _, _, err := h.Start(b.Context(), "echo"); err != nil {
		b.Fatal(err)
	}
	tool := h.Offers().Tool("Echo")
	for b.Loop() {
		input, _, _ := tool.Parse([]byte(`{"text":"hello"}`))
		if result, err := tool.Run(b.Context(), events.ToolCall{Name: "Echo", Input: input}); result.Text != "Echo hello" {
			b.Fatal(result, err)
		}
	}
}

// BenchmarkTwentyIdleDropIns times whole one-step runs, in turns with and
// without the plugins, and reports the medians.
func BenchmarkTwentyIdleDropIns(b *testing.B) {
	worlds := []*e2e.World{e2e.New(b), e2e.New(b)}
	for i := range 20 {
		put(worlds[1], fmt.Sprint(userDir(worlds[1]), "/idle", i), mockScript(fmt.Sprint("Idle", i)))
	}
	worlds[1].Run("plugin", "reload")
	var times [2][]float64
	for b.Loop() {
		for i, w := range worlds {
			w.Model.Add(scripted.Say("done"))
			start := time.Now()
			if r := w.Headless("go"); r.Code != 0 {
				b.Fatalf("%+v", r)
			}
			times[i] = append(times[i], time.Since(start).Seconds()*1000)
		}
	}
	if extra := len(worlds[1].Model.Last().Tools) - len(worlds[0].Model.Last().Tools); extra != 20 {
		b.Fatalf("%d of the plugins' tools were offered", extra)
	}
	median := func(all []float64) float64 { slices.Sort(all); return all[len(all)/2] }
	b.ReportMetric(median(times[0]), "ms-without")
	b.ReportMetric(median(times[1])-median(times[0]), "ms-added")
}
