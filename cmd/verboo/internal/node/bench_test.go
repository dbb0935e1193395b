package node_test

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/proctable"
	"github.com/verboo-kernel/verboo/internal/queue"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func (w *world) dial() *queue.Queue {
	store, err := queue.DirOf(w.Project()).Dial(w.T.Context())
	e2e.NoError(w.T, err)
	w.T.Cleanup(store.Close)
	return store.Queue(queue.Local)
}

// residentMB adds up a server and its plugins. Pages that they share count for each.
func residentMB(t testing.TB, server *e2e.Process) (total float64) {
	all, err := proctable.List()
	e2e.NoError(t, err)
	for _, p := range all {
		if pid := server.Cmd.Process.Pid; p.ID == pid || p.Parent == pid {
			out, _ := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(p.ID)).Output() // it may have ended
			kilobytes, _ := strconv.Atoi(strings.TrimSpace(string(out)))
			total += float64(kilobytes) / 1024
		}
	}
	if total == 0 {
		t.Fatal("ps does not know the server")
	}
	return total
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

// Each agent has read 100 KB and run a command, and waits for the model.
func BenchmarkTwoHundredAgents(b *testing.B) {
	const agents, files = 200, 5
	for b.Loop() {
		w := newWorld(b)
		w.Settings(fmt.Sprintf(`{"providers": {"anthropic": {"concurrency": %d}}}`, agents)) // all wait for the model at once
		for i := range files {
			w.Write(fmt.Sprint(i, ".txt"), strings.Repeat(fmt.Sprintf("line of file %d, which is fifty bytes long in all\n", i), 400))
		}
		last, _, release := scripted.Held(scripted.Say("Done."))
		w.Model.Handle(func(r *scripted.Request) scripted.Reply {
			switch step := len(r.Messages) / 2; {
			case step < files:
				return scripted.Call("Read", scripted.Args{"file_path": fmt.Sprint(step, ".txt")})
			case step == files:
				return scripted.Shell("echo checked")
			}
			return last
		})
		server := w.serve(e2e.Bypass, "--concurrency", strconv.Itoa(agents))
		q := w.dial()
		for i := range agents {
			e2e.NoError(b, q.Submit(b.Context(), strconv.Itoa(i), queue.Task{Prompt: "read them all"}))
		}
		for step := range files + 2 { // each wait has a limit
			w.Model.WaitRequests(agents * (step + 1))
		}
		b.ReportMetric(residentMB(b, server), "MB")
		release()
		for i := range agents {
			e, err := q.Wait(b.Context(), strconv.Itoa(i))
			e2e.NoError(b, err)
			equal(b, "status", e.Status, queue.Succeeded)
		}
	}
}

// The first and the last tenth of the submissions, and of the runs, should take as long.
func BenchmarkTenThousandQueued(b *testing.B) {
	const tasks, tenth = 10_000, 1000
	for b.Loop() {
		w := newWorld(b)
		reply, _, release := scripted.Held(scripted.Say("Done."))
		w.Model.Handle(func(*scripted.Request) scripted.Reply { return reply })
		server := w.serve("--concurrency", "8")
		q := w.dial()
		eachTenth := func(what string, do func(from int)) {
			for from := 0; from < tasks; from += tenth {
				began := time.Now()
				do(from)
				if name := map[int]string{0: "first", tasks - tenth: "last"}[from]; name != "" {
					b.ReportMetric(millis(time.Since(began))/tenth, "ms/"+what+"-"+name)
				}
			}
		}
		eachTenth("submit", func(from int) {
			for i := range tenth {
				e2e.NoError(b, q.Submit(b.Context(), strconv.Itoa(from+i), queue.Task{Prompt: "say that it is done"}))
			}
		})
		began := time.Now()
		equal(b, "lines", strings.Count(w.task("list").Want(0).Stdout, "\n"), tasks+1)
		b.ReportMetric(millis(time.Since(began)), "ms/list")
		b.ReportMetric(residentMB(b, server), "MB-queued")
		release()
		eachTenth("task", func(from int) {
			e, err := q.Wait(b.Context(), strconv.Itoa(from+tenth-1))
			e2e.NoError(b, err)
			equal(b, "status", e.Status, queue.Succeeded)
		})
		b.ReportMetric(residentMB(b, server), "MB-done")
	}
}

// The time from a submission to the node's first request to the model, in a
// repository of 5,000 files on the same disk. A network and a setup command add
// to the first two figures.
func BenchmarkWarming(b *testing.B) {
	w := newTeam(b)
	for i := range 5000 {
		w.Write(fmt.Sprintf("src/%d/%d.txt", i%100, i), strings.Repeat(fmt.Sprintln("a line of file", i), 200))
	}
	w.Commit()
	w.Git("push", "-q", "origin", "main")
	w.Model.Handle(func(*scripted.Request) scripted.Reply { return scripted.Say("Done.") })
	total, runs := map[string]time.Duration{}, 0
	for b.Loop() {
		runs++
		name := fmt.Sprint("node-", runs)
		node := w.node(name)
		for _, state := range []string{"no-clone", "cloned", "warm"} {
			if state == "warm" {
				w.warm(warmUp)
				w.awaitWarm()
			}
			before, began := len(w.Model.Requests()), time.Now()
			id := w.submit("say that it is done")
			total[state] += w.Model.WaitRequests(before + 1)[before].Time.Sub(began)
			w.task("wait", id).Want(0)
			e2e.Eventually(b, "the worktree to go", func() bool { return len(w.checkouts(name)) == 0 })
		}
		node.Signal(syscall.SIGTERM)
		node.Wait().Want(0)
	}
	for state, took := range total {
		b.ReportMetric(millis(took)/float64(runs), "ms/"+state)
	}
}
