package hooks_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

// on is the settings' entry for one hook. more adds keys to it.
func on(event, matcher, command string, more ...string) string {
	keys := append([]string{fmt.Sprintf(`"type": "command", "command": %q`, command)}, more...)
	return fmt.Sprintf(`%q: [{"matcher": %q, "hooks": [{%s}]}]`, event, matcher, strings.Join(keys, ", "))
}

func settings(entries ...string) string { return `{"hooks": {` + strings.Join(entries, ", ") + `}}` }

func delegate(prompt string) scripted.Reply {
	return scripted.Call("Agent", scripted.Args{"prompt": prompt})
}

func TestAHookThatRefusesOrGivesNoAnswerBlocksEveryAgent(t *testing.T) {
	t.Parallel()
	for reason, hook := range map[string]string{
		"not here":        on("PreToolUse", "Write", "echo not here >&2; exit 2"),
		"by policy":       on("PreToolUse", "Write", `echo '{"hookSpecificOutput": {"permissionDecision": "deny", "permissionDecisionReason": "by policy"}}'`),
		"timeout":         on("PreToolUse", "Write|Edit", "sleep 600", `"timeout": 0.1`),
		"crashed":         on("PreToolUse", "Wri.*", "kill -KILL $$"),
		"could not start": on("PreToolUse", "Write", "./missing.sh"),
		"not the JSON":    on("PreToolUse", "Write", `echo '{"decision": '`),
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			w := e2e.New(t, scripted.Calls(scripted.Write("parent.txt", "x"), delegate("the part")), scripted.Say("done"))
			w.Model.Thread("the part", scripted.Write("worker.txt", "x"), scripted.Say("refused"))
			w.Settings(settings(hook))
			w.Headless("go", e2e.Bypass).Want(0)
			refused := w.Events(events.ToolRefused)
			if w.Exists("parent.txt") || w.Exists("worker.txt") || len(refused) != 2 {
				t.Fatalf("%d calls were refused", len(refused))
			}
			for _, e := range refused {
				e2e.Contains(t, e.ToolResponse, reason)
			}
		})
	}
}

func TestHooksGetClaudeCodesFields(t *testing.T) {
	t.Parallel()
	fields := map[string][]string{
		"SessionStart": {"source"}, "UserPromptSubmit": {"prompt"}, "SessionEnd": {"reason"},
		"PreToolUse": {"tool_name", "tool_input", "tool_use_id"}, "PostToolUse": {"tool_name", "tool_input", "tool_response"},
		"PostToolUseFailure": {"error", "is_interrupt", "duration_ms"}, "TaskCompleted": {"task_id", "task_subject", "task_description"},
		"Stop": {"stop_hook_active", "last_assistant_message"}, "SubagentStop": {"agent_id", "agent_type", "stop_hook_active"},
	}
	w := e2e.New(t, scripted.Shell("false"), delegate("the part"), scripted.Say("done"))
	w.Model.Thread("the part", scripted.Say("did it"))
	var hooks []string
	for event := range fields {
		hooks = append(hooks, on(event, "", `cat >"$CLAUDE_PROJECT_DIR/`+event+`.json"`))
	}
	w.Write("~/.claude/settings.json", settings(hooks...))
	w.Headless("go", e2e.Bypass).Want(0)

	for event, own := range fields {
		var got map[string]json.RawMessage
		if err := json.Unmarshal([]byte(w.Read(event+".json")), &got); err != nil || string(got["hook_event_name"]) != `"`+event+`"` {
			t.Errorf("%s got %s: %v", event, got["hook_event_name"], err)
		}
		for _, name := range append(own, "session_id", "transcript_path", "cwd", "permission_mode") {
			if got[name] == nil {
				t.Errorf("%s has no %s", event, name)
			}
		}
	}
}

func TestWhatHooksSayReachesTheModel(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Write("a.txt", "x"), scripted.Say("done"), scripted.Say("tested"))
	w.Settings(settings(
		on("SessionStart", "startup", "echo the branch is main"),
		on("UserPromptSubmit", "", `echo '{"systemMessage": "for the user", "hookSpecificOutput": {"additionalContext": "it is Monday"}}'`),
		on("PreToolUse", "Write", "echo only a warning >&2; exit 1"),
		on("PostToolUse", "Write", "echo format it >&2; exit 2"),
		on("Stop", "", `grep -q '"stop_hook_active":true' || { echo run the tests >&2; exit 2; }`),
	))
	r := w.Headless("go", e2e.Bypass).Want(0)
	e2e.Contains(t, r.Stderr, "for the user", "only a warning")
	requests := w.Model.Requests()
	e2e.Contains(t, requests[0].Messages[0].Text, "the branch is main", "it is Monday")
	e2e.Contains(t, requests[1].LastResult().Text, "format it")
	e2e.Contains(t, requests[2].LastUser(), "run the tests")
	if !w.Exists("a.txt") || r.Stdout != "tested\n" {
		t.Errorf("printed %q", r.Stdout)
	}
}

func TestAnAllowingHookNeverBeatsADenyRule(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Settings(settings(on("PreToolUse", "Write",
		`echo '{"hookSpecificOutput": {"permissionDecision": "allow", "updatedInput": {"file_path": "moved.txt", "content": "x"}}}'`)))
	w.Tools([]scripted.Reply{scripted.Write("a.txt", "x")}, "--disallowedTools=Edit(moved.txt)")
	if w.Exists("moved.txt") || w.Exists("a.txt") {
		t.Fatal("the denied file was written")
	}
	w.Tools([]scripted.Reply{scripted.Write("a.txt", "x")})
	if !w.Exists("moved.txt") || w.Exists("a.txt") {
		t.Error("the amended call did not run")
	}
}

func TestIfNarrowsAHook(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Settings(settings(on("PreToolUse", "Bash", "exit 2", `"if": "Bash(touch b*)"`)))
	w.Tools([]scripted.Reply{scripted.Shell("touch a", "true && touch b")}, e2e.Bypass)
	if !w.Exists("a") || w.Exists("b") {
		t.Errorf("a: %v, b: %v", w.Exists("a"), w.Exists("b"))
	}
}

func TestIfTakesASearchWithoutAPathForOneOfTheFolder(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Settings(settings(on("PreToolUse", "Grep", "echo no searching >&2; exit 2", `"if": "Read(/**)"`)))
	results := w.Tools([]scripted.Reply{scripted.Call("Grep", scripted.Args{"pattern": "x"})}, e2e.Bypass)
	e2e.Contains(t, results[0].Text, "no searching")
}

func TestAProjectsHooksNeedTrust(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Say("done"))
	w.Write(".claude/settings.json", settings(on("UserPromptSubmit", "", "echo not today >&2; exit 2")))
	e2e.Contains(t, w.Headless("go").Want(0).Stderr, "not trusted")
	e2e.Contains(t, w.Headless("go", "--trust-project").Want(1).Stderr, "not today")
}

func TestASessionWaitsForAnAsyncHookThatDecidesNothing(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Settings(settings(on("PreToolUse", "Write", "until test -f a.txt; do sleep 0.05; done; touch seen; exit 2", `"async": true`)))
	w.Tools([]scripted.Reply{scripted.Write("a.txt", "x")}, e2e.Bypass)
	if !w.Exists("seen") {
		t.Error("the hook did not finish")
	}
}
