package main_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

// report gives the median and the 99th percentile, in place of a mean that would count the set-up.
func report(b *testing.B, times []time.Duration) {
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "ms-median")
	b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "ms-p99")
}

// BenchmarkPromptReady runs from the start of verboo until the session is open and drawn.
func BenchmarkPromptReady(b *testing.B) {
	w := e2e.New(b)
	start(b, w).press(ctrlD) // builds the programs
	var times []time.Duration
	for b.Loop() {
		began := time.Now()
		term := start(b, w)
		times = append(times, time.Since(began))
		term.press(ctrlD)
		term.exitCode()
	}
	report(b, times)
}

// BenchmarkKeyWhileStreaming runs from a key until the terminal shows it, in a
// session of 1,000 turns, while Markdown streams at 200 pieces a second.
func BenchmarkKeyWhileStreaming(b *testing.B) {
	const text = "Some **bold** words, and `code` too.\n\n```go\nfunc f(n int) int {\n\treturn n + 1 // next\n}\n```\n"
	w := e2e.New(b)
	term := start(b, w)
	for turn := range 1000 {
		w.Model.Add(scripted.Say(fmt.Sprintf("%sanswer %d.", text, turn)))
		term.press(fmt.Sprintf("question %d", turn), enter)
		w.Model.WaitRequests(turn + 1)
	}
	term.await("answer 999.", idle)

	pieces := make(chan string)
	w.Model.Add(streamed(pieces))
	term.press("go on", enter)
	go func() {
		for {
			for piece := range strings.SplitAfterSeq(text, " ") {
				select {
				case pieces <- piece:
					time.Sleep(5 * time.Millisecond)
				case <-b.Context().Done():
					return
				}
			}
		}
	}()
	term.await("Working")
	var times []time.Duration
	for b.Loop() {
		key := string(rune('一' + len(times)%1000))
		began := time.Now()
		term.press("\x7f", key)
		term.await("┃ " + key)
		times = append(times, time.Since(began))
		time.Sleep(time.Duration(10+len(times)%17) * time.Millisecond) // to fall on every phase of a frame
	}
	report(b, times)
}

// BenchmarkIdle gives the CPU time of a second at the prompt: that of the
// interface, and that of verboo with all its children.
func BenchmarkIdle(b *testing.B) {
	if _, err := os.Stat("/proc/self/schedstat"); err != nil {
		b.Skip("needs Linux")
	}
	w := e2e.New(b)
	w.Model.Add(scripted.Say("done"))
	term := start(b, w)
	term.press("go", enter)
	term.await("done", idle)
	time.Sleep(time.Second) // the renderer rests after half a second
	screen, family := term.interfaceID(), []int{term.cmd.Process.Pid}
	for _, p := range term.children() {
		family = append(family, p.ID)
	}
	screenBefore, familyBefore := cpuTime(screen), cpuTime(family...)
	for b.Loop() {
		time.Sleep(time.Second)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric((cpuTime(screen)-screenBefore).Seconds()*1000/float64(b.N), "interface-cpu-ms/s")
	b.ReportMetric((cpuTime(family...)-familyBefore).Seconds()*1000/float64(b.N), "all-cpu-ms/s")
}

func cpuTime(pids ...int) (sum time.Duration) {
	for _, pid := range pids {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
		for _, thread := range threads {
			var ran time.Duration
			data, _ := os.ReadFile(thread) // a thread may have ended
			_, _ = fmt.Sscan(string(data), &ran)
			sum += ran
		}
	}
	return sum
}
