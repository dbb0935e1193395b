package hookchain_test

import (
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func TestAFallbackMendsAFailedCheck(t *testing.T) {
	t.Parallel()
	w := newWorld(t, unguarded(`{"id": "retry", `+taskFails+`, "actions": [{"type": "spawn_fallback_agent",
		"description": "Mend ${RULE_ID}", "promptTemplate": "After ${EVENT_NAME} ${OUTCOME}: ${ERROR}", "model": "haiku"}]}`, ending),
		scripted.Calls(scripted.Write("half.txt", "x"), scripted.Shell("echo tried")),
		scripted.Say("All done."))
	w.Model.Thread(takeover, scripted.Shell("touch whole.txt"), scripted.Say("Mended."))
	w.Write("check.sh", "test -f whole.txt || { echo 'no ${TASK_ID} here'; exit 7; }")
	prompt := "Make it whole.\n" + strings.Repeat("Every detail counts. ", 2000) + "The last line."

	r := w.Headless(prompt, "--verify", "sh check.sh", e2e.Bypass).Want(0)
	if r.Stdout != "Mended.\n" {
		t.Errorf("printed %q", r.Stdout)
	}
	first := w.Model.Requests()[2]
	e2e.Contains(t, first.Messages[0].Text, "After TaskCompleted failed: ", "Exit code 7\nno ${TASK_ID} here", prompt,
		"<verify_command>\nsh check.sh", "- half.txt", "- echo tried (ok)", "All done.")
	e2e.Contains(t, first.Model, "haiku")
	if f := w.fallbacks()[0]; f.ChainDepth != 1 || f.Depth != 0 || f.TaskSubject != "Mend retry" || f.Cwd != w.Dir {
		t.Errorf("the fallback is %+v", f)
	}
	w.expect(w.endings(), "recovered/2")
	if settled := w.Events("ChainSettled")[0]; settled.Usage.CostUSD <= 0 || !strings.Contains(string(settled.Data), "--resume "+settled.SessionID) {
		t.Errorf("the ending has %s", settled.Data)
	}
	e2e.Contains(t, w.Run("team", "inbox").Want(0).Stdout, "Recovered: Make it whole.")
	e2e.Contains(t, w.Run("rules", "log").Want(0).Stdout, "Rule retry fired", "Started fallback-1", "Recovered after 2 attempts")
}

func TestEveryWayToFailStartsAFallback(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		reply    scripted.Reply
		flags    []string
		settings string
		outcome  events.Outcome
		cause    string
	}{
		"provider":   {reply: scripted.Fail(400, `{"error": {"message": "bad day"}}`), outcome: events.Failed, cause: "bad day"},
		"turn limit": {reply: scripted.Call("Glob", scripted.Args{"pattern": "*"}), flags: []string{"--max-turns=1"}, outcome: events.Failed, cause: "limit"},
		"giving up":  {reply: scripted.GiveUp("no access"), outcome: events.Failed, cause: "no access"},
		"timeout":    {reply: scripted.Never(), flags: []string{"--timeout=3s"}, outcome: events.Timeout, cause: "timeout"},
		"slow check": {
			reply: scripted.Say("Done."), flags: []string{"--verify", "test -f mended || sleep 600", "--verify-timeout=2s"},
			outcome: events.Timeout, cause: "timeout",
		},
		"hook": {
			reply: scripted.Say("Done."), outcome: events.Failed, cause: "not yet",
			settings: `{"hooks": {"TaskCompleted": [{"hooks": [{"command": "test -f once || { touch once; echo not yet >&2; exit 2; }"}]}]}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, unguarded(retry), c.reply)
			w.Model.Thread(takeover, scripted.Reply{Text: "Mended.", Before: func(*scripted.Request) { w.Write("mended", "") }})
			if c.settings != "" {
				w.Settings(c.settings)
			}
			e2e.Contains(t, w.Headless("work", c.flags...).Want(0).Stdout, "Mended.")
			if first := w.Events(events.TaskCompleted)[0]; first.Outcome != c.outcome || !strings.Contains(first.Error, c.cause) {
				t.Errorf("the task ended as %s: %s", first.Outcome, first.Error)
			}
		})
	}
}

func TestAnAgentWaitsForTheFallbackOfItsCall(t *testing.T) {
	t.Parallel()
	w := newWorld(t, unguarded(`{"id": "deploy", `+toolFails+`, "actions": [`+spawn+`],
		"condition": {"expr": "tool_name == \"Bash\" && tool_input.command contains \"deploy\""}}`),
		scripted.Shell("false"), scripted.Shell("echo deploy refused; exit 3"), scripted.Say("Deployed."))
	w.Model.Thread(takeover, scripted.Say("The token is renewed."))

	if r := w.Headless("ship it", e2e.Bypass).Want(0); r.Stdout != "Deployed.\n" {
		t.Errorf("printed %q", r.Stdout)
	}
	requests := w.Model.Requests()
	e2e.Contains(t, requests[2].Messages[0].Text, "ship it", "Exit code 3\ndeploy refused", "That agent is waiting")
	e2e.Contains(t, requests[3].LastUser(), "The token is renewed.")
	w.expect(w.endings(), "recovered/2")
}

func TestNobodyIsToldToResumeATaskThatGoesOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, unguarded(`{"id": "call", `+toolFails+`, "actions": [`+spawn+`]}`, retry),
		scripted.Shell("false"), scripted.Shell("touch whole"), scripted.Say("Done."))
	w.Model.Thread(takeover, scripted.Say("Cleared."), scripted.Say("Cleared again."))

	w.Headless("go", e2e.Bypass, "--verify", "test -f whole").Want(0)
	for _, fallback := range w.Model.Requests()[1:3] {
		e2e.Contains(t, fallback.Messages[0].Text, "in the same folder", "That agent is waiting", "make the verify command pass")
	}
	w.expect(w.endings(), "gave_up/3")
	e2e.Contains(t, w.Events("ChainSettled")[0].Text, "The agent goes on with its task")
}

func TestAWorkersFallbackReportsToItsParent(t *testing.T) {
	t.Parallel()
	w := newWorld(t, unguarded(retry), delegate("count the files"), scripted.Say("Seven."))
	w.Model.Thread(takeover, scripted.Say("There are seven."))
	w.Model.Thread("count the files", scripted.GiveUp("lost count"))

	w.Headless("go", "--verify", "echo checked >>checks").Want(0)
	e2e.Contains(t, w.Model.Last().LastResult().Text, "There are seven.")
	if f := w.fallbacks()[0]; f.ParentID != events.MainAgent || f.Depth != 1 || f.ChainDepth != 1 {
		t.Errorf("the fallback is %+v", f.Scope)
	}
	w.expectCount("checks", strings.Count(w.Read("checks"), "checked"), 1)
}

func TestAFallbackHasNoMoreRights(t *testing.T) {
	t.Parallel()
	write := scripted.Write("out.txt", "x")
	for name, flags := range map[string][]string{
		"deny rule": {e2e.Bypass, "--disallowedTools=Edit,Write"},
		"plan mode": {"--permission-mode=plan"},
		"approval":  nil,
		"role":      {e2e.Bypass, "--agent=explore"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, unguarded(`{"id": "retry", `+taskFails+`, "actions": [{"type": "spawn_fallback_agent", "agentType": "general-purpose"}]}`),
				scripted.Fail(400, "{}"))
			w.Model.Thread(takeover, write, scripted.Say("Refused."))
			r := w.Headless("go", flags...)
			if refused := w.Events(events.ToolRefused); len(refused) != 1 || refused[0].AgentID != "fallback-1" || w.Exists("out.txt") {
				t.Errorf("refused %d calls; stderr: %s", len(refused), r.Stderr)
			}
		})
	}
}

func TestAFallbackFacesTheStopHooksOfItsTask(t *testing.T) {
	t.Parallel()
	w := newWorld(t, unguarded(retry), scripted.GiveUp("no luck"))
	w.Model.Thread(takeover, scripted.Say("Mended."), scripted.Say("Tested."))
	w.Settings(`{"hooks": {"Stop": [{"hooks": [{"command": "test -f once || { touch once; echo run the tests >&2; exit 2; }"}]}]}}`)
	e2e.Contains(t, w.Headless("go").Want(0).Stdout, "Tested.")
}

func TestSkippedActionsDoNotStopTheChain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, unguarded(`{"id": "all", `+taskFails+`, "actions": [
		{"type": "warm_remote_capacity", "createDefaultEnvironmentIfMissing": true}, `+notify+`, {"type": "notify_team", "enabled": false}, `+spawn+`]}`))
	w.Model.Thread(takeover, scripted.Say("Mended."), scripted.Say("Mended."))
	w.alwaysFail()
	w.Git("clean", "-fq", ".verboo/team.json")

	w.Headless("go").Want(0)
	w.Settings(`{"remote": {"enabled": false}}`)
	w.Headless("go").Want(0)
	w.expect(w.decided("ActionDecided"), "all:unanswered", "all:refused", "all:fired", "all:forbidden", "all:refused", "all:fired")
	e2e.Contains(t, w.Run("rules", "log").Want(0).Stdout, "no remote worker answers", "no team file", "forbid remote work")
}

func TestAnyLifecycleEventCanTrigger(t *testing.T) {
	t.Parallel()
	names := []string{"SessionStart", "UserPromptSubmit", "TaskStarted", "PreToolUse", "PostToolUse", "Stop", "TaskCompleted", "SessionEnd"}
	var rules, want []string
	for _, name := range names {
		rules = append(rules, `{"id": "`+name+`", "trigger": {"event": "`+name+`"}, "actions": [`+notify+`]}`)
		want = append(want, name+":fired")
	}
	w := newWorld(t, unguarded(rules...), scripted.Call("Glob", scripted.Args{"pattern": "*"}), scripted.Say("Done."))
	w.Headless("go").Want(0)
	w.expect(w.decided("ActionDecided"), want...)
}

func TestAFileWithEveryKeyOfVerbooCodeWorks(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `{"hookChains": {"version": 1, "enabled": true, "maxChainDepth": 2, "defaultCooldownMs": 30000, "defaultDedupWindowMs": 30000,
	  "rules": [{"id": "full", "enabled": true, "trigger": {"event": "TaskCompleted", "outcome": "failed"},
	    "condition": {"taskStatuses": ["failed"], "errorIncludes": ["nothing", "NO LUCK"], "eventFieldEquals": {"agent_id": "main"}},
	    "cooldownMs": 60000, "dedupWindowMs": 30000, "maxDepth": 2, "actions": [
	      {"type": "spawn_fallback_agent", "id": "again", "enabled": true, "dedupWindowMs": 1000, "description": "Retry",
	       "promptTemplate": "Recover ${TASK_SUBJECT} ${PAYLOAD_JSON}", "agentType": "general-purpose", "model": "sonnet"},
	      {"type": "notify_team", "teamName": "ops", "recipients": ["*"], "summary": "Rule ${RULE_ID}", "messageTemplate": "${TASK_DESCRIPTION}: ${ERROR}"},
	      {"type": "warm_remote_capacity", "createDefaultEnvironmentIfMissing": false}]}]}}`, scripted.GiveUp("no luck"))
	w.Model.Thread(takeover, scripted.Say("Mended."))
	w.Headless("the job").Want(0)
	w.expect(w.decided("ActionDecided"), "full:fired", "full:fired", "full:unanswered")
	e2e.Contains(t, w.Run("team", "inbox").Stdout, "Rule full", "the job: The agent gave up: no luck")
}
