package vibe_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

type args = scripted.Args

var call, say = scripted.Call, scripted.Say

func on(verb, worker string) scripted.Reply {
	return call(verb, args{"worker_id": worker})
}

// hang makes every worker that has no script wait for ever.
func hang(w *e2e.World) {
	w.Model.Thread("HANG", slices.Repeat([]scripted.Reply{scripted.Never()}, 10)...)
}

func spawn(workers int) scripted.Reply {
	return scripted.Calls(slices.Repeat([]scripted.Reply{call("vibe_spawn", args{"brief": "HANG"})}, workers)...)
}

// results returns what the director's calls returned, in order.
func results(w *e2e.World) (texts []string) {
	for _, e := range w.Events(events.PostToolUse, events.PostToolUseFailure, events.ToolRefused) {
		if e.AgentID == events.MainAgent {
			texts = append(texts, e.ToolResponse)
		}
	}
	return texts
}

func TestTheDirectorReadsAndItsWorkersWrite(t *testing.T) {
	t.Parallel()
	w := e2e.New(t,
		scripted.Write("own", "x"), scripted.Read("secret"),
		scripted.Calls(call("vibe_spawn", args{"brief": "BRIEF", "label": "auth"}), on("vibe_wait", "w1")),
		call("vibe_list", nil),
		scripted.Calls(call("vibe_send", args{"worker_id": "w1", "message": "again"}), on("vibe_wait", "w1")),
		scripted.Calls(call("vibe_spawn", args{"brief": "REVIEW", "tier": "good"}), on("vibe_wait", "w2")),
		say("checked"), say("free"))
	w.Model.Thread("BRIEF", scripted.Calls(scripted.Write("a", "x"), scripted.Write("secret", "x"), scripted.Shell("echo x > b")), say("Edited c"), say("second turn"))
	w.Model.Thread("REVIEW", say("fine"))
	w.Settings(`{"permissions": {"deny": ["Read(secret)"]}, "tiers": {"fast": "anthropic/small", "good": "anthropic/large"}}`)
	w.Headless("/vibe go", e2e.Bypass).Want(0)
	if w.Exists("own") || !w.Exists("a") || w.Exists("secret") {
		t.Errorf("own %t, a %t, secret %t", w.Exists("own"), w.Exists("a"), w.Exists("secret"))
	}
	texts, all := results(w), w.Model.Requests()
	e2e.Contains(t, texts[1], "denies")
	e2e.Contains(t, texts[3], "Edited c", "changed: a, b")
	e2e.Contains(t, texts[4], "w1 [fast] auth — done (", "): Edited c | changed: a, b")
	want := []string{"Glob", "Grep", "Read", "ast_grep", "lsp", "vibe_kill", "vibe_list", "vibe_send", "vibe_spawn", "vibe_wait"}
	if !slices.Equal(all[0].Tools, want) || all[3].Model != "small" || all[len(all)-2].Model != "large" || all[len(all)-1].Count("second turn") != 1 {
		t.Errorf("tools %v; models %s and %s", all[0].Tools, all[3].Model, all[len(all)-2].Model)
	}
	w.Headless("next", "--continue").Want(0)
	if tools := w.Model.Requests()[len(all)].Tools; !slices.Contains(tools, "Write") || slices.Contains(tools, "vibe_spawn") {
		t.Errorf("after the run, the tools are %v", tools)
	}
}

func TestLimitsAndOneWakeUp(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, spawn(9),
		call("vibe_send", args{"worker_id": "w1", "message": "x"}), call("vibe_wait", args{"worker_id": "w1", "timeout_seconds": 0.01}),
		on("vibe_kill", "w1"), on("vibe_wait", "w77"), say("bye"), say("bye again"))
	w.Settings(`{"providers": {"anthropic": {"concurrency": 64}}}`)
	hang(w)
	result := w.Headless("/vibe go").Want(0)
	for i, want := range []string{7: "w8 [fast]", "at most 8", "still running", "the worker goes on", "stopped", "no worker"} {
		e2e.Contains(t, results(w)[i], want)
	}
	e2e.Contains(t, result.Stdout, "bye again")
	e2e.Contains(t, result.Stderr, "7 workers stopped")
	if !slices.ContainsFunc(w.Model.Requests(), func(r *scripted.Request) bool { return r.Count("7 workers running") == 1 }) {
		t.Error("the director was not woken")
	}
}

func TestNoWorkerOutlivesTheRun(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*e2e.Session){"Esc": (*e2e.Session).Interrupt, "off": func(s *e2e.Session) { s.Submit("/vibe off") }} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := e2e.New(t, spawn(2), on("vibe_wait", "w1"))
			hang(w)
			s := w.Open()
			s.Submit("/vibe go")
			w.Model.WaitRequests(4)
			end(s)
			s.Settled()
			for _, a := range e2e.Must(s, events.List, s.Ref) {
				if a.Running || len(a.Modes) > 0 {
					t.Errorf("%s: running %t, in %v", a.AgentID, a.Running, a.Modes)
				}
			}
			if ended := w.Events("VibeEnded"); len(ended) != 1 || !strings.Contains(ended[0].Text, "2 workers stopped") {
				t.Errorf("the transcript says %+v", ended)
			}
		})
	}
}

func TestAWorkersWriteAsksInItsName(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Calls(call("vibe_spawn", args{"brief": "BRIEF", "label": "auth"}), on("vibe_wait", "w1")), say("ok"))
	w.Model.Thread("BRIEF", scripted.Write("a", "x"), say("done"))
	s := w.Open()
	s.Submit("/vibe")
	s.Submit("go")
	q := s.Question()
	q.Answer(events.Answer{Yes: true})
	if modes := s.Settled().Modes; q.AgentID != "w1" || q.TaskSubject != "auth" || !w.Exists("a") || !slices.Contains(modes, "vibe") {
		t.Errorf("%+v; modes %v", q.Question, modes)
	}
}

func TestARunGoesOnAfterAKillAndThenEnds(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Calls(call("vibe_spawn", args{"brief": "BRIEF", "label": "auth"}), on("vibe_wait", "w1")))
	w.Model.Thread("BRIEF", scripted.Write("a", "x"), scripted.Never(), say("finished now"))
	process := w.Start("run", "-p", "/vibe go", e2e.Bypass)
	w.Model.WaitRequests(3)
	process.Kill()

	w.Model.Add(call("vibe_list", nil), scripted.Calls(call("vibe_send", args{"worker_id": "w1", "message": "go on"}), on("vibe_wait", "w1")),
		say("checked"), say("free"))
	w.Headless("and?", "--continue").Want(0)
	w.Headless("next", "--continue").Want(0)
	e2e.Contains(t, strings.Join(results(w), "\n"), "w1 [fast] auth — interrupted", "| changed: a", "finished now")
	if all := w.Model.Requests(); !slices.Contains(all[len(all)-1].Tools, "Write") {
		t.Error("the mode outlived its run")
	}
}

func TestTheDirectorAmongOtherModes(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Calls(call("vibe_spawn", args{"brief": "BRIEF"}), on("vibe_wait", "w1")), call("ExitPlanMode", args{"plan": "THE PLAN"}))
	w.Model.Thread("BRIEF", scripted.Write("a", "x"), say("refused"))
	if result := w.Headless("/vibe go", "--permission-mode", "plan", "--allowedTools", "Write").Want(0); result.Stdout != "THE PLAN\n" || w.Exists("a") {
		t.Errorf("%q; a: %t", result.Stdout, w.Exists("a"))
	}
	e2e.Contains(t, w.Headless("/vibe go", "--coordinator").Stderr, "/coordinator off first")
}

func TestTiersDefaultToTheProvidersModels(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Calls(call("vibe_spawn", args{"brief": "BRIEF"}), on("vibe_wait", "w1"),
		call("vibe_spawn", args{"brief": "BRIEF", "tier": "good"}), on("vibe_wait", "w2")), say("ok"))
	w.Model.Thread("BRIEF", say("done"), say("done"))
	result := w.Headless("/vibe go, as @explore would", "--model", "haiku").Want(0) // a mention does not unseat the director
	if all := w.Model.Requests(); !strings.Contains(all[1].Model, "haiku") || strings.Contains(all[2].Model, "haiku") || result.Stderr != "" {
		t.Errorf("fast is %s, good is %s; %s", all[1].Model, all[2].Model, result.Stderr)
	}
}

func TestTheDirectorIsAnsweredWhileEightWorkersStream(t *testing.T) {
	t.Parallel()
	streaming := make(chan struct{})
	w := e2e.New(t, spawn(8), scripted.Reply{Text: "waiting", Hold: streaming}, say("enough"))
	hang(w)
	process := w.Start("run", "-p", "/vibe go")
	w.Model.WaitRequests(10)
	close(streaming)
	e2e.Contains(t, process.Wait().Want(0).Stderr, "8 workers stopped")
}
