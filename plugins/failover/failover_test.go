package failover_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

var (
	overloaded = scripted.Reply{Status: 529, Header: http.Header{"Retry-After-Ms": {"1"}}}
	noQuota    = scripted.Fail(429, `{"error":{"code":"insufficient_quota","message":"no quota"}}`)
)

func world(t *testing.T, settings string) *e2e.World {
	t.Parallel()
	w := e2e.New(t)
	w.Settings(`{"model": "anthropic/a", "providers": {"anthropic": {"maxAttempts": 2},
		"other": {"type": "openai", "baseUrl": "` + w.Model.URL + `"}}, ` + settings + `}`)
	return w
}

func wantAsked(t *testing.T, w *e2e.World, want string) {
	t.Helper()
	var got string
	for _, r := range w.Model.Requests() {
		got += r.Model
	}
	if got != want {
		t.Errorf("the models asked were %s, want %s", got, want)
	}
}

func TestTheConversationGoesOnDownTheList(t *testing.T) {
	w := world(t, "")
	call := scripted.Call("Glob", scripted.Args{"pattern": "*"})
	call.Thinking = "signed for one model"
	w.Model.Add(call, overloaded, overloaded, noQuota, call, scripted.Say("done"), scripted.Say("again"))
	r := w.Headless("go", "--fallback-model", "anthropic/a, nowhere/x,anthropic/b, other/c")
	for _, notice := range []string{"Going on with anthropic/b", "Going on with other/c", "no quota", `"nowhere" is not set up`} {
		if r.Code != 0 || !strings.Contains(r.Stderr, notice) {
			t.Errorf("got %+v, want a notice with %q", r, notice)
		}
	}
	w.Headless("go on", "--continue")
	wantAsked(t, w, "aaabcca")
	if calls := strings.Count(string(w.Model.Requests()[5].Body), `"function_call"`); calls != 2 {
		t.Errorf("the last model saw %d calls, want both", calls)
	}
}

func TestEachModelIsTriedOnce(t *testing.T) {
	w := world(t, `"fallbackModel": ["other/b", "anthropic/a"]`)
	w.Model.Add(noQuota, noQuota)
	if r := w.Headless("go"); r.Code != 1 || !strings.Contains(r.Stderr, "other/b failed after 1 attempt: HTTP 429: no quota") {
		t.Errorf("got %+v", r)
	}
	wantAsked(t, w, "ab")
}

func TestAWrongKeyIsNotPaperedOver(t *testing.T) {
	w := world(t, `"fallbackModel": "other/b"`)
	w.Model.Add(scripted.Fail(401, "wrong key"))
	if r := w.Headless("go"); r.Code != 1 {
		t.Errorf("got %+v", r)
	}
	wantAsked(t, w, "a")
}

func TestAFallbackIsHeldToTheBudget(t *testing.T) {
	w := world(t, `"fallbackModel": "other/unpriced", "maxBudgetUsd": 5`)
	w.Model.Add(noQuota)
	if r := w.Headless("go", "--model", "haiku"); r.Code == 0 || !strings.Contains(r.Stderr, "needs the price of other/unpriced") {
		t.Errorf("got %+v", r)
	}
}

func TestAnUntrustedProjectNamesNoFallback(t *testing.T) {
	w := world(t, "")
	w.Write(".verboo/settings.json", `{"fallbackModel": "other/b"}`)
	w.Model.Add(noQuota)
	w.Headless("go")
	wantAsked(t, w, "a")
}

func TestAFallbackThatCannotServeIsPassedOver(t *testing.T) {
	w := world(t, `"fallbackModel": "other/unpriced,other/b,other/c,other/d", "maxBudgetUsd": 5, "models": {
		"anthropic/a": {"inputPrice": 1}, "other/b": {"inputPrice": 1}, "other/c": {"inputPrice": 1}, "other/d": {"inputPrice": 1}}`)
	w.Model.Add(noQuota, scripted.Fail(401, "wrong key"), scripted.Fail(404, "no such model"), scripted.Say("done"))
	e2e.Contains(t, w.Headless("go").Want(0).Stderr, "needs the price", "wrong key", "Going on with other/d")
	wantAsked(t, w, "abcd")
}

func TestWorkersSummariesAndFallbackAgentsFailOver(t *testing.T) {
	w := world(t, `"fallbackModel": "other/b"`)
	w.Write(".verboo/hook-chains.json", `{"version": 1, "rules": [{"id": "again",
		"trigger": {"event": "TaskCompleted", "outcome": "failed"}, "actions": [{"type": "spawn_fallback_agent"}]}]}`)
	w.Model.Add(scripted.Fail(400, "no"),
		noQuota, scripted.Call("Agent", scripted.Args{"prompt": "work"}), // the fallback agent
		noQuota, scripted.Say("worked"), scripted.Say("done"),
		scripted.Say(strings.Repeat("word ", 2000)), noQuota, scripted.Say("summary"))
	w.Headless("go", "--hook-chains", "--trust-project").Want(0)
	w.Headless("say more", "--continue").Want(0)
	e2e.Contains(t, w.Headless("/compact", "--continue").Want(0).Stderr, "Going on with other/b")
	wantAsked(t, w, "aababbaab")
}

func TestTheConversationIsCompactedForASmallerFallback(t *testing.T) {
	w := world(t, `"fallbackModel": "other/b", "models": {"other/b": {"contextWindow": 16000}}`)
	w.Model.Add(scripted.Say(strings.Repeat("word ", 20000)))
	w.Headless("go").Want(0)
	w.Model.Handle(func(r *scripted.Request) scripted.Reply {
		if r.Model == "a" {
			return noQuota
		} else if r.Tokens() > 16000 {
			t.Errorf("the fallback was sent %d tokens", r.Tokens())
		}
		return scripted.Say("short")
	})
	e2e.Contains(t, w.Headless("go on", "--continue").Want(0).Stdout, "short")
}
