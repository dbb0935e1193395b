package hookchain_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

const switchVariable = "CLAUDE_CODE_ENABLE_HOOK_CHAINS"

func TestABrokenFileStopsARunOnlyWhenSwitchedOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "{\n\"rules\": [{\"id\": 7}]}")
	for _, on := range []string{"1", "TRUE", "Yes", "on"} {
		w.Env[switchVariable] = on
		e2e.Contains(t, w.Headless("go").Want(2).Stderr, "hook-chains.json:2")
	}
	w.Env[switchVariable] = "0"
	w.Headless("go", "--hook-chains").Want(2)
	w.expectCount("requests", len(w.Model.Requests()), 0)
}

func TestARunSaysThatItHasNoRules(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "", scripted.Say("Done."))
	e2e.Contains(t, w.Headless("go").Want(0).Stderr, "has no rules")
}

func TestWhileOffTheFileIsNeverOpened(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.GiveUp("no luck"))
	w.Write(".verboo/.keep", "")
	// Opening a pipe that nobody writes to would never end.
	e2e.NoError(t, syscall.Mkfifo(w.Path(rulesFile), 0o600))
	w.Headless("go").Want(1)
}

func TestTheFileIsFoundFromASubfolderOrByItsVariable(t *testing.T) {
	t.Parallel()
	w := newWorld(t, unguarded(tell))
	w.alwaysFail()
	w.Write("sub/other.json", unguarded(strings.Replace(tell, "tell", "other", 1)))
	w.Dir = w.Path("sub")
	w.Headless("go").Want(1)
	w.Env["CLAUDE_CODE_HOOK_CHAINS_CONFIG_PATH"] = "other.json"
	w.Headless("go").Want(1)
	w.expect(w.decided("RuleDecided"), "tell:fired", "other:fired")

	w.Env["CLAUDE_CODE_HOOK_CHAINS_CONFIG_PATH"] = "missing.json"
	e2e.Contains(t, w.Headless("go").Want(2).Stderr, "missing.json")
}

func TestEditsApplyAndABrokenOneKeepsTheLastGoodRules(t *testing.T) {
	t.Parallel()
	w := newWorld(t, unguarded(), scripted.GiveUp("one"), scripted.GiveUp("two"), scripted.GiveUp("three"), scripted.Say("Done."))
	s := w.Open()
	engine := awaitEngine(t, s)
	notice := func(text string) {
		s.Await(events.Shown, func(e events.Event) bool { return strings.Contains(e.Text, text) })
	}
	w.Write(rulesFile, unguarded(tell))
	s.Turn("go")

	w.Write(rulesFile, `{"rules": [`)
	s.Turn("go")
	notice("the last good rules stay in force")
	signal(t, engine, syscall.SIGKILL)
	s.Turn("go")

	w.Write(rulesFile, unguarded(tell, `{"id": "stop", "trigger": {"event": "Stop"}, "actions": [`+notify+`]}`))
	notice("reloaded: 2 rules")
	s.Turn("go")
	s.Close().Want(0)
	w.expect(w.decided("RuleDecided"), "tell:fired", "tell:fired", "tell:fired", "stop:fired")
}

func TestCheckListsEveryFault(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `{"maxChainDepth": 11, "rules": [
		{"id": "a", "trigger": {"event": "TaskCompleted", "outcome": "failed", "outcomes": ["timeout"]}, "actions": [`+notify+`]},
		{"id": "b", `+toolFails+`, "condition": {"expr": "tool_name > 3"}, "actions": [`+notify+`]},
		{"id": "c", "trigger": {"event": "ChainSettled"}, "actions": [`+spawn+`]}]}`)
	e2e.Contains(t, w.Run("rules", "check").Want(2).Stdout, "json:1:", "json:2:", "json:3:", "json:4:", "4 errors")

	w.Write(rulesFile, unguarded(`{"id": "a", "trigger": {"event": "TaskCompleted", "outcome": "failed"}, "actions": [`+spawn+`]},
		{"id": "b", `+taskFails+`, "condition": {"toolNames": ["Bash"]}, "enabled": true, "actions": [`+notify+`]}`))
	e2e.Contains(t, w.Run("rules", "check").Want(0).Stdout, "never", "OK: 2 rules")
	e2e.Contains(t, w.Run("rules", "schema").Want(0).Stdout, `"$schema"`, "spawn_fallback_agent")
}

func TestADryRunExplainsAndDoesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, unguarded(retry, `{"id": "quota", `+taskFails+`, "condition": {"errorIncludes": ["quota"]}, "actions": [`+notify+`]}`), scripted.GiveUp("no luck"))
	w.Env[switchVariable] = ""
	w.Headless("go", "--session-id", "last-night").Want(1)
	w.Write("event.json", `{"hook_event_name": " TaskCompleted ", "outcome": "timeout", "chain_depth": 2, "error": "Quota"}`)

	e2e.Contains(t, w.Run("rules", "test", "--session", "last").Want(0).Stdout, "retry matches and would fire", "quota does not match: errorIncludes")
	e2e.Contains(t, w.Run("rules", "test", "event.json").Want(0).Stdout, "quota matches, but is skipped (depth_limit)")
	e2e.Contains(t, w.Run("rules", "log").Want(0).Stdout, "No rule has matched.")
	w.expectCount("fallbacks", len(w.fallbacks()), 0)
}

func TestSlipsInNamesAreFoundBeforeTheyMatter(t *testing.T) {
	t.Parallel()
	slips := func(agent string) string {
		return unguarded(`{"id": "retry", ` + taskFails + `, "actions": [
			{"type": "spawn_fallback_agent", "agentType": "` + agent + `", "model": "sonet"},
			{"type": "notify_team", "teamName": "opps"},
			{"type": "notify_team", "recipients": ["oncall", "laed"]},
			{"type": "notify_team", "teamName": "old", "enabled": false}]}`)
	}
	w := newWorld(t, slips("explorr"), scripted.Say("Done."), scripted.GiveUp("no luck"))
	e2e.Contains(t, w.Run("rules", "check").Want(2).Stdout,
		`json:2: error: rules[0].actions[0]: there is no agent "explorr"`, `"sonet"`, `json:3: warning`, `"opps"`, "laed", "1 error, 3 warnings")
	e2e.Contains(t, w.Headless("go").Want(2).Stderr, "json:2", `"explorr"`)
	w.expectCount("requests", len(w.Model.Requests()), 0)

	w.Write(rulesFile, slips("Explore"))
	e2e.Contains(t, w.Headless("go").Want(0).Stderr, `"opps"`, "laed")
	w.expectCount("messages", len(w.Events("TeamMessage")), 0)

	s := w.Open()
	awaitEngine(t, s)
	w.Write(rulesFile, slips("verifer"))
	s.Await(events.Shown, func(e events.Event) bool { return strings.Contains(e.Text, `"verifer"`) })
	s.Turn("go")
	s.Close()
	w.expect(w.endings(), "gave_up/1")
	e2e.Contains(t, w.Events("ChainSettled")[0].Error, "no luck")
}
