package budget_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func TestACompactionIsPaidFromTheBudget(t *testing.T) {
	w := world(t, `"maxBudgetUsd": 1.5`)
	w.Model.Add(costing(100, scripted.Say(strings.Repeat("word ", 2000))), costing(1000, scripted.Say("summary")))
	w.Model.Handle(spendAll)
	w.Headless("go").Want(0)
	w.Headless("/compact", "--continue").Want(0)
	wantSpent(t, w, "--continue")
	e2e.Contains(t, w.Headless("/compact", "--continue").Stderr, "is spent")
	if got := outputLimits(w); len(got) != 3 || got[2] < 399 || got[2] > 400 {
		t.Errorf("requests allowed %v tokens, want the last to get the 400 that are left", got)
	}
}

func TestASummaryThatTheBudgetCutShortReplacesNothing(t *testing.T) {
	w := world(t, `"maxBudgetUsd": 0.4`)
	cut := costing(300, scripted.Say("The user asked"))
	cut.Truncated = true
	w.Model.Add(costing(100, scripted.Say(strings.Repeat("word ", 2000))), cut)
	w.Headless("go").Want(0)
	e2e.Contains(t, w.Headless("/compact", "--continue").Stderr, "cut off")
	if len(w.Events(events.HistoryRewritten)) > 0 {
		t.Error("the start of a summary took the conversation's place")
	}
}

func TestFallbackAgentsAndTheirWorkersShareTheBudget(t *testing.T) {
	w := world(t, `"maxBudgetUsd": 3.5`)
	w.Write(".verboo/hook-chains.json", `{"version": 1, "defaultCooldownMs": 0, "defaultDedupWindowMs": 0, "maxChainDepth": 5, "rules": [{"id": "again",
		"trigger": {"event": "TaskCompleted", "outcome": "failed"}, "actions": [{"type": "spawn_fallback_agent"}]}]}`)
	w.Model.Add(costing(1000, glob), scripted.Fail(400, "no"), costing(1000, spawn(2)))
	w.Model.Handle(spendAll)
	wantSpent(t, w, "--hook-chains", "--trust-project")
	if got := outputLimits(w); !slices.Equal(got, []int{1000, 1000, 1000, 1000, 500}) {
		t.Errorf("requests allowed %v tokens", got)
	}
	if agents := w.Events(events.AgentSpawned); len(agents) != 3 {
		t.Errorf("%d agents were spawned, want a fallback and its two workers", len(agents))
	}
}
