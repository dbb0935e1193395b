package compactor_test

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

// With VERBOO_TEST_ALL, as in CI, it runs long enough to show a leak of memory too.
func TestALongSessionInASmallWindow(t *testing.T) {
	t.Parallel()
	turns := 300
	if e2e.RunsAll() {
		turns = 2000
	}
	w := newWorld(t, 32_000)
	w.Write("f", filler(1500))
	w.Model.Handle(func(r *scripted.Request) scripted.Reply {
		reply := reporting(r.Tokens(), w.answer(r))
		r.Body, r.Messages = nil, nil // or the test's own memory would not be flat
		return reply
	})
	s := w.Open("--metrics-addr", "127.0.0.1:0")
	s.Submit("/pin THE-PIN")
	var early map[string]float64
	for turn := 1; turn <= turns; turn++ {
		switch turn % 10 {
		case 0:
			w.step(scripted.Call("Agent", scripted.Args{"description": "dig", "prompt": "dig"}), scripted.Say(filler(200)))
		case 5:
			w.step(scripted.Read("f"))
		}
		w.turn(s, fmt.Sprint("turn ", turn), scripted.Say(filler(turn%7*200)+"done"))
		if turn == turns/4 {
			early = w.footprint(s)
		}
	}
	late := w.footprint(s)
	t.Logf("after %d turns: %v\nafter %d: %v", turns/4, early, turns, late)
	// The margins are for the garbage collector's timing. 1,500 turns add 8 MB of text.
	for name, margin := range map[string]float64{"go_goroutines": 15, "process_open_fds": 8, "go_memstats_next_gc_bytes": 8 << 20, "compactor bytes": 16 << 20} {
		if late[name] > early[name]+margin {
			t.Errorf("%s grew from %.0f to %.0f", name, early[name], late[name])
		}
	}
	if failed, rewrites := s.Seen(events.ModelFailed, "CompactionFailed"), s.Seen(events.HistoryRewritten); len(failed) > 0 || len(rewrites) < turns/40 {
		t.Errorf("%d rewrites, and these failures: %.1000s", len(rewrites), fmt.Sprint(failed))
	}
	s.Close()
	w.Model.Handle(w.answer)
	w.has(w.turn(w.Open("--continue"), "resumed"), "THE-PIN", "THE-SUMMARY", fmt.Sprint("turn ", turns))
}

// footprint has the kernel's own metrics, and the resident size of the compactor.
func (w *world) footprint(s *e2e.Session) map[string]float64 {
	w.T.Helper()
	number := func(text string) float64 {
		n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		e2e.NoError(w.T, err)
		return n
	}
	resident, err := exec.Command(e2e.Need(w.T, "ps"), "-o", "rss=", "-p", strconv.Itoa(s.Plugin("compactor").PID)).Output()
	e2e.NoError(w.T, err)
	sizes := map[string]float64{"compactor bytes": 1024 * number(string(resident))}

	response, err := http.Get(regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(s.Process.Stderr()) + "/metrics")
	e2e.NoError(w.T, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	e2e.NoError(w.T, err)
	for _, row := range regexp.MustCompile(`(?m)^(go_goroutines|process_open_fds|go_memstats_next_gc_bytes) (.+)`).FindAllStringSubmatch(string(page), -1) {
		sizes[row[1]] = number(row[2])
	}
	if len(sizes) != 4 {
		w.T.Fatalf("some metrics are missing: %v", sizes)
	}
	return sizes
}

// The time is from the start of the process to its first request. The journal is
// a real one, repeated; the size of its tool results decides how many events it has.
func BenchmarkResume50MB(b *testing.B) {
	for _, tokens := range []int{100, 2000} {
		b.Run(fmt.Sprint("results of ", tokens, " tokens"), func(b *testing.B) {
			w := newWorld(b, 200_000)
			s := w.Open()
			for turn := range 10 {
				for step := range 5 {
					w.Write(fmt.Sprint(turn, step), filler(tokens))
					w.step(scripted.Calls(scripted.Say(filler(30)), scripted.Read(fmt.Sprint(turn, step))))
				}
				w.turn(s, filler(50), scripted.Say(filler(200)))
			}
			s.Submit("/compact")
			s.Close()
			paths, _ := filepath.Glob(filepath.Join(w.Project().StateDir, "sessions", "*.jsonl"))
			header, body, _ := strings.Cut(w.Read(paths[0]), "\n")
			// Each copy's compaction takes in what the one before left.
			body = regexp.MustCompile(`"rewrite":\{"to":\d+`).ReplaceAllString(body, `"rewrite":{"to":1000`)
			w.Write(paths[0], header+"\n"+strings.Repeat(body, 50<<20/len(body)+1))

			var total, cpu time.Duration
			for b.Loop() {
				began := time.Now()
				run := w.Start("run", "-p", "go on", "--continue")
				run.Wait().Want(0)
				total, cpu = total+w.Model.Last().Time.Sub(began), cpu+run.Cmd.ProcessState.UserTime()+run.Cmd.ProcessState.SystemTime()
			}
			w.has(w.Model.Last(), "THE-SUMMARY")
			b.ReportMetric(float64(total)/float64(b.N), "ns/op")
			b.ReportMetric(float64(cpu)/float64(b.N), "cpu-ns/op")
			b.ReportMetric(float64(strings.Count(w.Read(paths[0]), "\n")), "events")
		})
	}
}
