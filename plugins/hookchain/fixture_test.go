package hookchain_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
	"github.com/verboo-kernel/verboo/internal/wire"
)

const (
	rulesFile = ".verboo/hook-chains.json"
	// takeover is in the prompt of every fallback.
	takeover = "You are taking over from another agent"

	taskFails = `"trigger": {"event": "TaskCompleted", "outcomes": ["failed", "timeout"]}`
	toolFails = `"trigger": {"event": "PostToolUseFailure"}`
	spawn     = `{"type": "spawn_fallback_agent"}`
	notify    = `{"type": "notify_team"}`

	retry  = `{"id": "retry", ` + taskFails + `, "actions": [` + spawn + `]}`
	tell   = `{"id": "tell", ` + taskFails + `, "actions": [` + notify + `]}`
	ending = `{"id": "ending", "trigger": {"event": "ChainSettled"}, "actions": [` + notify + `]}`
)

// unguarded is a file with neither cooldown nor de-duplication.
func unguarded(rules ...string) string {
	return `{"defaultCooldownMs": 0, "defaultDedupWindowMs": 0, "rules": [` + strings.Join(rules, ",\n") + `]}`
}

type world struct{ *e2e.World }

// newWorld has hook chains on, and a team without webhooks.
func newWorld(t testing.TB, rules string, replies ...scripted.Reply) world {
	w := world{e2e.New(t, replies...)}
	w.Env["CLAUDE_CODE_ENABLE_HOOK_CHAINS"] = "1"
	w.Write(rulesFile, rules)
	w.Write(".verboo/team.json", `{"name": "ops", "members": [{"name": "oncall"}]}`)
	return w
}

func (w world) alwaysFail() {
	w.Model.Handle(func(*scripted.Request) scripted.Reply { return scripted.GiveUp("no luck") })
}

func delegate(prompt string) scripted.Reply {
	return scripted.Call("Agent", scripted.Args{"description": "a part", "prompt": prompt})
}

// decided lists "rule:reason" for every RuleDecided or ActionDecided.
func (w world) decided(name events.Name) (list []string) {
	for _, e := range w.Events(name) {
		var data struct {
			RuleID string `json:"rule_id"`
		}
		e2e.NoError(w.T, wire.Unmarshal(e.Data, &data))
		list = append(list, data.RuleID+":"+e.Reason)
	}
	return list
}

// endings lists "status/attempts" for every chain.
func (w world) endings() (list []string) {
	for _, e := range w.Events("ChainSettled") {
		list = append(list, fmt.Sprintf("%s/%d", e.TaskStatus, e.Attempt))
	}
	return list
}

func (w world) fallbacks() []events.Event {
	return slices.DeleteFunc(w.Events(events.AgentSpawned), func(e events.Event) bool { return e.StandsFor == "" })
}

func (w world) expect(got []string, want ...string) {
	w.T.Helper()
	if !slices.Equal(got, want) {
		w.T.Errorf("got %q, want %q", got, want)
	}
}

func (w world) expectCount(what string, got, want int) {
	w.T.Helper()
	if got != want {
		w.T.Fatalf("got %d %s, want %d; rules: %q, actions: %q", got, what, want, w.decided("RuleDecided"), w.decided("ActionDecided"))
	}
}

// awaitEngine waits for the plugin to run, and returns its process id.
func awaitEngine(t testing.TB, s *e2e.Session) int {
	t.Helper()
	var engine events.PluginStatus
	e2e.Eventually(t, "the engine to run", func() bool {
		engine = s.Plugin("hookchain")
		return engine.State == events.PluginRunning
	})
	return engine.PID
}
