package agents_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func held(reply scripted.Reply, until <-chan struct{}) scripted.Reply {
	reply.Hold = until
	return reply
}

func releasing(reply scripted.Reply, release chan struct{}) scripted.Reply {
	reply.Before = func(*scripted.Request) { close(release) }
	return reply
}

func TestWorkersOfOneReplyRunAtOnceAndCanBeContinued(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Calls(call("Agent", args{"prompt": "ONE"}), call("Agent", args{"prompt": "TWO", "subagent_type": "explore"})), say("ok"))
	second := make(chan struct{})
	w.Model.Thread("ONE", held(say("first report"), second), say("second report"))
	w.Model.Thread("TWO", releasing(scripted.Shell("touch f"), second), say("nothing"))
	s := w.Open(e2e.Bypass)
	s.Turn("PRIVATE")
	id := s.Await(events.AgentSpawned, func(e events.Event) bool { return e.TaskDescription == "ONE" }).AgentID
	e2e.Contains(t, w.Model.Last().Results()[0].Text, id, "first report")

	w.Model.Add(call("SendMessage", args{"to": id, "message": "more"}), say("ok"))
	s.Turn("go on")
	if r := w.Model.Last(); r.Count("first report") != 1 || r.Count("second report") != 1 || w.Exists("f") {
		t.Errorf("reports: %d and %d; f: %t", r.Count("first report"), r.Count("second report"), w.Exists("f"))
	}
	if r := w.Model.Requests()[6]; r.LastUser() != "more" || !r.Contains("first report") || r.Contains("PRIVATE") {
		t.Errorf("the worker saw %+v", r.Messages)
	}
}

func TestAHeadlessRunWaitsForABackgroundWorkerThatItSteers(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, call("Agent", args{"prompt": "SLOW", "run_in_background": true}))
	asked, steered := make(chan struct{}), make(chan struct{})
	w.Model.Thread("SLOW", held(releasing(say("early"), asked), steered), say("late report"))
	w.Model.Handle(func(r *scripted.Request) scripted.Reply {
		switch {
		case r.Contains("late report"):
			return say("all done")
		case r.Contains("is still running"):
			return releasing(say("waiting"), steered)
		}
		id, _, _ := strings.Cut(r.LastResult().Text, " ")
		return held(call("SendMessage", args{"to": id, "message": "turn left"}), asked)
	})
	e2e.Contains(t, w.Headless("go").Want(0).Stdout, "all done")
	if n := w.Model.Last().Count("late report"); n != 1 {
		t.Errorf("the report arrived %d times", n)
	}
}

func TestARunawayTreeIsBoundedAndStopsWhole(t *testing.T) {
	t.Parallel()
	for _, width := range []int{2, 6} {
		w := e2e.New(t)
		w.Settings(`{"providers": {"anthropic": {"concurrency": 64}}}`)
		w.Model.Handle(func(r *scripted.Request) scripted.Reply {
			if len(r.Results()) > 0 {
				return scripted.Never()
			}
			return scripted.Calls(slices.Repeat([]scripted.Reply{call("Agent", args{"prompt": "more", "run_in_background": true})}, width)...)
		})
		s := w.Open()
		s.Submit("go")
		want := min(width+width*width+width*width*width, 32)
		requests := w.Model.WaitRequests(2 * (want + 1))
		s.Interrupt()
		for _, r := range requests {
			if len(r.Results()) > 0 {
				e2e.Receive(t, "a worker to hang up", r.HungUp)
			}
		}
		s.Close()
		spawned := w.Events(events.AgentSpawned)
		if len(spawned) != want || len(w.Model.Requests()) != len(requests) || slices.ContainsFunc(spawned, func(e events.Event) bool { return e.Depth > 3 }) {
			t.Errorf("width %d: %d workers, want %d; %d requests, of which %d before the stop", width, len(spawned), want, len(w.Model.Requests()), len(requests))
		}
	}
}

func TestTheBudgetCoversTheWholeTree(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Model.Handle(func(*scripted.Request) scripted.Reply {
		reply := call("Agent", args{"prompt": "more"})
		reply.Usage = &scripted.Usage{Input: 1000, Output: 1_000_000}
		return reply
	})
	w.Settings(`{"model": "anthropic/m", "models": {"anthropic/m": {"inputPrice": 0, "outputPrice": 1}}}`)
	if result := w.Headless("go", "--max-budget-usd", "1.5"); result.Code == 0 || len(w.Model.Requests()) != 2 {
		t.Errorf("%d requests: %+v", len(w.Model.Requests()), result)
	}
}

func TestTheTreeComesBackAfterAKill(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, call("Agent", args{"prompt": "CHILD", "subagent_type": "explore"}))
	w.Write("notes", "REMEMBERED")
	w.Model.Thread("CHILD", scripted.Read("notes"), scripted.Never(), say("finished now"))
	process := w.Start("run", "-p", "go")
	w.Model.WaitRequests(3)
	process.Kill()

	child := w.Events(events.AgentSpawned)[0]
	w.Model.Add(call("SendMessage", args{"to": child.AgentID, "message": "carry on"}), say("ok"))
	w.Headless("and?", "--resume", child.SessionID).Want(0)
	all := w.Model.Requests()
	if !all[3].Contains(child.AgentID) || !all[4].Contains("REMEMBERED") || slices.Contains(all[4].Tools, "Write") || all[5].Count("finished now") != 1 {
		t.Errorf("the parent saw %+v\nthe worker saw %+v, with %v", all[5].Messages, all[4].Messages, all[4].Tools)
	}
}

func TestEachReportArrivesOnceAcrossKills(t *testing.T) {
	t.Parallel()
	never, asked := make(chan struct{}), make(chan struct{})
	background := func(prompt string) scripted.Reply {
		return call("Agent", args{"prompt": prompt, "run_in_background": true})
	}
	w := e2e.New(t, scripted.Calls(background("QUICK"), background("MIDDLE")), held(releasing(say("never"), asked), never))
	w.Model.Thread("QUICK", held(say("quick report"), asked))
	w.Model.Thread("MIDDLE", call("Agent", args{"prompt": "DEEP"}))
	w.Model.Thread("DEEP", scripted.Never(), say("deep report"))
	process := w.Start("run", "-p", "go")
	w.Model.WaitRequests(5)
	e2e.Eventually(t, "the quick worker's end", func() bool { return len(w.Events(events.TaskCompleted)) == 1 })
	process.Kill()

	ids := map[string]string{}
	for _, e := range w.Events(events.AgentSpawned) {
		ids[e.TaskDescription] = e.AgentID
	}
	session := w.Events(events.SessionStart)[0].SessionID
	w.Model.Add(scripted.Never())
	process = w.Start("run", "-p", "again", "--resume", session)
	w.Model.WaitRequests(6)
	process.Kill()

	send := func(to string) scripted.Reply { return call("SendMessage", args{"to": ids[to], "message": "go on"}) }
	w.Model.Add(send("DEEP"), send("MIDDLE"), say("ok"))
	w.Model.Thread("MIDDLE", send("DEEP"), say("middle report"))
	w.Headless("and?", "--resume", session).Want(0)
	all := w.Model.Requests()
	e2e.Contains(t, all[7].LastResult().Text, "you have no worker")
	if r := w.Model.Last(); r.Count("quick report") != 1 || r.Count("middle report") != 1 || r.Count("did not finish") != 1 || all[len(all)-2].Count("deep report") != 1 {
		t.Errorf("the main agent saw %+v", r.Messages)
	}
}

// fanOut scripts a turn that starts n workers, 25 to a reply.
func fanOut(w *e2e.World, n int) {
	var calls []scripted.Reply
	for i := range n {
		calls = append(calls, call("Agent", args{"prompt": "CHILD " + strconv.Itoa(i)}))
	}
	for batch := range slices.Chunk(calls, 25) {
		w.Model.Add(scripted.Calls(batch...))
	}
	w.Model.Add(say("ok"))
	w.Model.Thread("CHILD", slices.Repeat([]scripted.Reply{say("done")}, n)...)
}

func TestOneRequestStartsAtMost500Workers(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	fanOut(w, 501)
	process := w.Start("run", "-p", "go")
	for n := 100; n <= 500; n += 100 { // no single wait is long, even on a slow machine
		w.Model.WaitRequests(n)
	}
	process.Wait().Want(0)
	e2e.Contains(t, w.Model.Last().LastResult().Text, "500 workers were started")
	fanOut(w, 1)
	w.Headless("more", "--continue").Want(0)
	e2e.Contains(t, w.Model.Last().LastResult().Text, "finished")
}

func cpuOf(ended *e2e.Process) time.Duration {
	return ended.Cmd.ProcessState.UserTime() + ended.Cmd.ProcessState.SystemTime()
}

// BenchmarkWorkers is a whole run that starts many workers, and its resume.
func BenchmarkWorkers(b *testing.B) {
	for _, n := range []int{50, 500} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			e2e.Binary(b)
			var cpu, resuming time.Duration
			for b.Loop() {
				w := e2e.New(b)
				fanOut(w, n)
				process := w.Start("run", "-p", "go")
				process.Wait().Want(0)
				cpu += cpuOf(process)
				w.Model.Add(say("ok"))
				began := time.Now()
				w.Headless("more", "--continue").Want(0)
				resuming += time.Since(began)
			}
			b.ReportMetric(float64(cpu.Milliseconds())/float64(b.N), "cpu-ms/op")
			b.ReportMetric(float64(resuming.Milliseconds())/float64(b.N), "resume-ms/op")
		})
	}
}
