package hookchain_test

import (
	"fmt"
	"slices"
	"syscall"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func TestATaskThatAlwaysFailsGetsTwoFallbacks(t *testing.T) {
	t.Parallel()
	w := newWorld(t, unguarded(retry, ending))
	w.Model.Handle(func(*scripted.Request) scripted.Reply { return scripted.Say("Done.") })

	e2e.Contains(t, w.Headless("go", "--verify", "false").Want(1).Stderr, "The check `false` failed")
	w.expect(w.decided("RuleDecided"), "retry:fired", "retry:fired", "retry:depth_limit", "ending:fired")
	w.expect(w.endings(), "gave_up/3")
	w.expectCount("requests", len(w.Model.Requests()), 3)
	e2e.Contains(t, w.Run("team", "inbox").Stdout, "Gave up: go", "verboo run --resume")
}

func TestARootTaskGetsAtMostTenFallbacks(t *testing.T) {
	t.Parallel()
	w := newWorld(t, unguarded(`{"id": "mend", `+toolFails+`, "actions": [`+spawn+`]}`))
	for i := range 12 {
		w.Model.Add(scripted.Shell(fmt.Sprint("exit ", i+1)))
	}
	w.Model.Add(scripted.Say("Done."))
	w.Model.Thread(takeover, slices.Repeat([]scripted.Reply{scripted.Say("Looked.")}, 10)...)

	w.Headless("go", e2e.Bypass).Want(0)
	w.expect(w.decided("RuleDecided"), append(slices.Repeat([]string{"mend:fired"}, 10), "mend:fallback_limit", "mend:fallback_limit")...)
}

func TestCooldownHoldsAcrossRunsSideBySide(t *testing.T) {
	t.Parallel()
	const runs = 4
	w := newWorld(t, `{"defaultCooldownMs": 3600000, "defaultDedupWindowMs": 0, "rules": [`+retry+`]}`)
	together := make(chan struct{})
	w.Model.Thread(takeover, scripted.Say("Mended."))
	w.Model.Handle(func(*scripted.Request) scripted.Reply {
		reply := scripted.GiveUp("no luck")
		reply.Hold = together
		return reply
	})
	var started []*e2e.Process
	for i := range runs {
		started = append(started, w.Start("run", "-p", fmt.Sprint("task ", i)))
	}
	w.Model.WaitRequests(runs)
	close(together)
	var codes []string
	for _, p := range started {
		codes = append(codes, fmt.Sprint(p.Wait().Code))
	}
	w.expect(slices.Sorted(slices.Values(codes)), "0", "1", "1", "1")
	w.expect(slices.Sorted(slices.Values(w.endings())), "recovered/2", "suppressed/1", "suppressed/1", "suppressed/1")
}

func TestTheSameFailureIsActedOnOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `{"defaultCooldownMs": 0, "defaultDedupWindowMs": 3600000, "rules": [`+tell+`]}`,
		scripted.GiveUp("disk full at 03:00:01, pid 4711"), scripted.GiveUp("disk full at 03:05:09, pid 815"), scripted.GiveUp("no network"))
	for range 3 {
		w.Headless("nightly").Want(1)
	}
	w.expect(w.decided("RuleDecided"), "tell:fired", "tell:duplicate", "tell:fired")
}

func TestSeenCountsOverRuns(t *testing.T) {
	t.Parallel()
	w := newWorld(t, unguarded(`{"id": "often", `+taskFails+`, "condition": {"expr": "seen('1h') >= 2"}, "actions": [`+notify+`]}`))
	w.alwaysFail()
	w.Headless("go").Want(1)
	w.expect(w.decided("RuleDecided"))
	w.Headless("go").Want(1)
	w.expect(w.decided("RuleDecided"), "often:fired")
}

const onAnyEnd = `{"id": "any", "trigger": {"event": "TaskCompleted", "outcomes": ["failed", "timeout", "unknown"]}, "actions": [` + spawn + `, ` + notify + `]},
	{"id": "call", ` + toolFails + `, "actions": [` + spawn + `, ` + notify + `]}`

func TestNothingFiresOnAnInterruptedRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t, unguarded(onAnyEnd, ending), scripted.Shell("touch started; sleep 600"))
	run := w.Start("run", "-p", "go", e2e.Bypass)
	e2e.Eventually(t, "the command", func() bool { return w.Exists("started") })
	run.Signal(syscall.SIGINT)
	run.Wait().Want(130)
	w.expect(w.decided("ActionDecided"))
	w.expectCount("requests", len(w.Model.Requests()), 1)
}

func TestInterruptingAFallbackEndsTheChain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, unguarded(retry, ending), scripted.GiveUp("no luck"))
	reply, arrived, _ := scripted.Held(scripted.Say("never"))
	w.Model.Thread(takeover, reply)
	run := w.Start("run", "-p", "go")
	e2e.Receive(t, "the fallback", arrived)
	run.Signal(syscall.SIGINT)
	run.Wait().Want(130)
	w.expect(w.decided("RuleDecided"), "retry:fired")
}

func TestAStoppedWorkerStaysStopped(t *testing.T) {
	t.Parallel()
	w := newWorld(t, unguarded(onAnyEnd), delegate("the long part"), scripted.Say("It was stopped."))
	w.Model.Thread("the long part", scripted.Shell("touch started; sleep 600"))
	s := w.Open(e2e.Bypass)
	s.Submit("go")
	e2e.Eventually(t, "the command", func() bool { return w.Exists("started") })
	e2e.Must(s, events.StopAgent, events.StopRequest{Ref: s.Await(events.AgentSpawned).Ref})
	s.Settled()
	s.Close().Want(0)

	w.Open("--continue", e2e.Bypass).Close().Want(0)
	w.expectCount("requests", len(w.Model.Requests()), 3)
	w.expect(w.decided("ActionDecided"))
}

func TestOneEndingDoesNotSilenceTheNext(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `{"defaultCooldownMs": 3600000, "defaultDedupWindowMs": 3600000, "rules": [`+retry+`, `+ending+`]}`)
	w.Model.Thread(takeover, scripted.Say("Mended."))
	w.alwaysFail()

	w.Headless("first").Want(0)
	w.Headless("second").Want(1)
	w.Headless("second").Want(1)
	w.expect(w.decided("RuleDecided"), "retry:fired", "ending:fired", "retry:cooldown", "ending:fired", "retry:cooldown", "ending:duplicate")
	e2e.Contains(t, w.Run("team", "inbox").Stdout, "Recovered: first", "Failed, and not retried: second")
}

func TestAnEndingNamesTheSpentBudgetBeforeAnyGuard(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `{"maxChainDepth": 0, "rules": [`+retry+`]}`)
	w.Headless("go", "--max-budget-tokens=1").Want(1)
	w.expect(w.endings(), "gave_up/1")
	e2e.Contains(t, w.Events("ChainSettled")[0].Text, "the budget is spent")
}
