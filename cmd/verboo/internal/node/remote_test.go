package node_test

import (
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/queue"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func (w *team) run(prompt string, flags ...string) e2e.Result {
	w.T.Helper()
	return w.Headless(prompt, append(flags, w.flags...)...)
}

// pastEvents returns what "verboo events --since" prints, up to a text.
func (w *world) pastEvents(last string) string {
	p := w.Start(append([]string{"events", "--json", "--since", "8h"}, w.flags...)...)
	e2e.Eventually(w.T, "the event "+last, func() bool { return strings.Contains(p.Stdout(), last) })
	p.Signal(syscall.SIGTERM)
	return p.Wait().Want(0).Stdout
}

func rule(trigger, action string) string {
	return fmt.Sprintf(`{"version": 1, "rules": [{"id": "r", "cooldownMs": 0, "trigger": %s, "actions": [%s]}]}`, trigger, action)
}

const (
	onFailure = `{"event": "TaskCompleted", "outcome": "failed"}`
	warmUp    = `{"type": "warm_remote_capacity", "dedupWindowMs": 0, "createDefaultEnvironmentIfMissing": true}`
)

func TestEventsOutliveARestart(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scripted.Say("Done."))
	server := w.serve()
	w.task("wait", w.submit("remember me", "--id", "one")).Want(0)
	server.Signal(syscall.SIGTERM)
	server.Wait().Want(0)
	e2e.Contains(t, w.pastEvents("SessionEnd"), "TaskCompleted")

	w.serve()

	e2e.Contains(t, w.pastEvents(string(queue.TaskEnded)), "remember me", `"queued_task":"one"`)
	e2e.Contains(t, w.pastEvents("SessionEnd"), "SessionStart", "TaskStarted", "TaskCompleted")
}

func TestARunSendsEventsAndKeepsItsContent(t *testing.T) {
	t.Parallel()
	w := newTeam(t, scripted.Shell("echo private output; false"), scripted.GiveUp("private reason"), scripted.GiveUp("private reason"))
	w.Write(".verboo/hook-chains.json", rule(onFailure, `{"type": "notify_team", "summary": "Come and look", "messageTemplate": "It broke: ${ERROR} ${PAYLOAD_JSON}"},
		{"type": "notify_team", "id": "plain"}`))
	w.Write(".verboo/team.json", `{"name": "ops", "members": [{"name": "oncall"}]}`)
	w.task("list").Want(0) // the stream exists from now on

	w.run("private prompt", e2e.Bypass, "--hook-chains").Want(1)

	sent := w.pastEvents("SessionEnd")
	e2e.Contains(t, sent, "PostToolUseFailure", "TaskCompleted", "TeamMessage", "Come and look", "It broke", "Message to oncall: Failed", `"project":"project"`)
	e2e.Contains(t, w.Run("team", "inbox").Want(0).Stdout, "private prompt", "private reason")
	if strings.Contains(sent, "private") {
		t.Errorf("content left the machine:\n%s", sent)
	}
	w.Settings(`{"hub": {"shareContent": true}}`)
	w.run("shared prompt", "--hook-chains").Want(1)
	e2e.Contains(t, w.pastEvents("Failed: shared prompt"), "private reason")
}

func TestARunGoesOnWithoutItsHub(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	e2e.NoError(t, err)
	defer silent.Close()
	w := newWorld(t, scripted.Say("One."), scripted.Say("Two."))
	equal(t, "with a hub that hangs", w.Headless("go", "--hub=nats://"+silent.Addr().String()).Want(0).Stdout, "One.\n")
	equal(t, "with a hub that is down", w.Headless("go", "--hub=nats://"+e2e.ReserveAddress(t)).Want(0).Stdout, "Two.\n")
}

func remoteWorker(prompt string) scripted.Reply {
	return scripted.Call("Agent", scripted.Args{"prompt": prompt, "isolation": "remote"})
}

func TestAWorkerRunsOnANodeAndGoesOn(t *testing.T) {
	t.Parallel()
	w := newTeam(t, remoteWorker("FAR away"))
	w.Model.Thread("FAR", scripted.Shell("echo one > far.txt", "cat README"), scripted.Say("Wrote one."),
		scripted.Shell("echo two >> far.txt"), scripted.Say("Wrote two."))
	var results []string
	w.Model.Handle(func(r *scripted.Request) scripted.Reply {
		if results = append(results, r.LastResult().Text); len(results) > 1 {
			return scripted.Say("Done.")
		}
		return scripted.Call("SendMessage", scripted.Args{"to": w.Events(events.AgentSpawned)[0].AgentID, "message": "again"})
	})
	w.node("ada", e2e.Bypass)

	w.run("delegate", "--disallowedTools", "Bash(cat *)").Want(0)

	requests := w.Model.Requests()
	e2e.Contains(t, requests[2].LastResult().Text, "Bash(cat *)")
	e2e.Contains(t, requests[4].Messages[0].Text, "Wrote one.", "again")
	e2e.Contains(t, results[0], "Wrote one.", "It ran on ada")
	_, rest, _ := strings.Cut(results[1], "on the branch ")
	branch, _, _ := strings.Cut(rest, ",")
	equal(t, "work", w.Git("show", branch+":far.txt"), "one\ntwo")
	equal(t, "the folder has the file", w.Exists("far.txt"), false)
}

func TestPlanModeAndAStopReachARemoteWorker(t *testing.T) {
	t.Parallel()
	w := newTeam(t, remoteWorker("FAR away"))
	w.Model.Thread("FAR", scripted.Shell("touch "+w.Path("written")), scripted.Never())
	w.node("ada", e2e.Bypass)
	run := w.Start(append([]string{"run", "-p", "delegate", "--permission-mode", "plan"}, w.flags...)...)
	last := w.Model.WaitRequests(3)[2]

	run.Signal(syscall.SIGINT)

	run.Wait().Want(130)
	e2e.Contains(t, w.task("list").Want(0).Stdout, "cancelled")
	e2e.Receive(t, "the worker to hang up", last.HungUp)
	equal(t, "the worker wrote", w.Exists("written"), false)
}

func TestRemoteWorkSaysWhyItCannotRun(t *testing.T) {
	t.Parallel()
	w := newTeam(t)
	refusal := func(flags ...string) string {
		w.Model.Add(remoteWorker("far"), scripted.Say("No."))
		w.Headless("delegate", flags...).Want(0)
		return w.Model.Last().LastResult().Text
	}
	e2e.Contains(t, refusal(), "needs a hub")
	e2e.Contains(t, refusal(w.flags...), "no running node lists this repository")
	w.Settings(`{"remote": {"enabled": false}}`)
	e2e.Contains(t, refusal(w.flags...), "forbid remote work")
}

func TestAFallbackRunsAndIsCheckedOnANode(t *testing.T) {
	t.Parallel()
	w := newTeam(t, scripted.Say("Done, I think."))
	w.Model.Thread("RECOVER", scripted.Shell("touch mended"), scripted.Say("Mended."))
	w.Write(".verboo/hook-chains.json", rule(onFailure, `{"type": "spawn_fallback_agent", "promptTemplate": "RECOVER", "isolation": "remote"}`))
	w.node("ada", e2e.Bypass)

	e2e.Contains(t, w.run("mend it", "--hook-chains", "--verify", "test -f mended").Want(0).Stdout, "Mended.", "on the branch verboo/fallback-1-", "uncommitted")
	e2e.Contains(t, w.task("list", "--json").Want(0).Stdout, `"verify":"test -f mended"`)
}

// warm has a rule warm the nodes, and returns what it recorded.
func (w *team) warm(action string) string {
	w.Write(".verboo/hook-chains.json", rule(onFailure, action))
	w.Model.Thread("warm them", scripted.GiveUp("private reason"))
	w.run("warm them", "--hook-chains").Want(1)
	decided := w.Events("ActionDecided")
	return decided[len(decided)-1].Text
}

func (w *team) awaitWarm() {
	e2e.Eventually(w.T, "a warm node", func() bool { return strings.Contains(w.Run(append([]string{"nodes"}, w.flags...)...).Stdout, "(warm)") })
}

func TestWarmingReadiesTheWorktreeOfTheNextTask(t *testing.T) {
	t.Parallel()
	w := newTeam(t, scripted.Shell("pwd; cat newer"), scripted.Say("Here."))
	e2e.Contains(t, w.warm(warmUp), "no remote worker answers")
	w.node("ada", e2e.Bypass)

	e2e.Contains(t, w.warm(warmUp), "Asked remote workers")

	w.awaitWarm()
	ready := strings.TrimSuffix(w.checkouts("ada")[0], "/README")
	w.Write("newer", "a later commit")
	w.Commit()
	w.task("wait", w.submit("where?")).Want(0)
	e2e.Contains(t, w.Model.Last().LastResult().Text, ready, "a later commit")
}

func costing(tokens int, reply scripted.Reply) scripted.Reply {
	reply.Usage = &scripted.Usage{Output: tokens}
	return reply
}

func TestABudgetCoversRemoteWorkers(t *testing.T) {
	t.Parallel()
	w := newTeam(t, costing(1, remoteWorker("FAR away")), costing(1, remoteWorker("NEAR by")))
	w.Model.Thread("FAR", costing(60_000, scripted.Shell("true")))
	w.Model.Thread("NEAR", costing(39_900, scripted.Say("Spent.")))
	w.node("ada", e2e.Bypass)

	result := w.run("delegate", "--max-budget-tokens", "100001", "--output-format", "json").Want(1)

	e2e.Contains(t, result.Stdout, "error_max_budget_usd", `"output_tokens":99902`)
	e2e.Contains(t, w.Model.Requests()[2].LastResult().Text, "the budget of 50000 tokens is spent")
	e2e.Contains(t, w.task("list", "--json").Want(0).Stdout, `"budget_tokens":50000`, `"budget_tokens":19999.5`)
	equal(t, "requests", len(w.Model.Requests()), 4)
}

func TestATaskCanOnlyLowerItsServersBudget(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Model.Handle(func(*scripted.Request) scripted.Reply { return costing(60_000, scripted.Shell("true")) })
	w.serve(e2e.Bypass, "--max-budget-tokens", "50000")

	for asked, got := range map[string]string{"20000": "20000", "900000": "50000"} {
		e2e.Contains(t, w.task("wait", w.submit("go", "--max-budget-tokens", asked)).Want(1).Stderr, "the budget of "+got+" tokens")
	}
	e2e.Contains(t, w.task("submit", "go", "--max-budget-usd", "0").Want(2).Stderr, "above 0")
}

func TestARemoteWorkerIsNotForgottenAfterAStopOrACrash(t *testing.T) {
	t.Parallel()
	for signal, want := range map[syscall.Signal]struct {
		tokens int
		file   string
	}{syscall.SIGINT: {7002, "two"}, syscall.SIGKILL: {7003, "one\ntwo"}} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			w := newTeam(t, remoteWorker("FAR away"))
			first, _, release := scripted.Held(costing(1, scripted.Say("Wrote one.")))
			w.Model.Thread("FAR", costing(7000, scripted.Shell("echo one > far.txt")), first,
				costing(1, scripted.Shell("echo two >> far.txt")), costing(1, scripted.Say("Wrote two.")))
			w.node("ada", e2e.Bypass)
			run := w.Start(append([]string{"run", "-p", "delegate"}, w.flags...)...)
			held := w.Model.WaitRequests(3)[2]
			run.Signal(signal)
			run.Wait()
			if signal == syscall.SIGINT { // the node hears of the stop a little later
				e2e.Receive(t, "the worker to hang up", held.HungUp)
			}
			release()
			w.Model.Add(scripted.Call("SendMessage", scripted.Args{"to": w.Events(events.AgentSpawned)[0].AgentID, "message": "again"}), scripted.Say("Done."))

			w.run("go on", "--continue").Want(0)

			_, rest, _ := strings.Cut(w.Model.Last().LastResult().Text, "on the branch ")
			branch, _, _ := strings.Cut(rest, ",")
			equal(t, "work", w.Git("show", branch+":far.txt"), want.file)
			charged := 0
			for _, e := range w.Events(events.ModelReplied) {
				if e.Purpose == "remote" {
					charged += e.Usage.OutputTokens
				}
			}
			equal(t, "tokens", charged, want.tokens)
		})
	}
}
