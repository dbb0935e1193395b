package compactor_test

import (
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func threeTurns(w *world) *e2e.Session {
	s := w.Open()
	for _, name := range []string{"one", "two", "three"} {
		w.turn(s, "ask-"+name, scripted.Say("answer-"+name))
	}
	return s
}

func TestCompactAndUndo(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 200_000)
	s := threeTurns(w)
	if state := s.Plugin("compactor").State; state != events.PluginIdle {
		t.Errorf("with room to spare the compactor is %s", state)
	}
	before := w.Model.Last()
	e2e.Contains(t, s.Submit("/compact as decisões de API").Output, "The context went from")
	asked := w.Model.Last()
	if !asked.Extends(before) || asked.MaxTokens > 20_000 {
		t.Errorf("the summary request misses the cache, or allows %d tokens", asked.MaxTokens)
	}
	w.has(asked, "as decisões de API", "in the language that the user writes in")

	r := w.turn(s, "ask-four")
	w.has(r, "THE-SUMMARY", "ask-three", "ask-four")
	w.lacks(r, "ask-one", "answer-three")
	s.Close()

	s = w.Open("--continue")
	s.Submit("/compact undo")
	r = w.turn(s, "ask-five")
	w.has(r, "ask-one", "answer-three", "ask-four", "ask-five")
	w.lacks(r, "THE-SUMMARY")
	if !r.Extends(before) {
		t.Error("undo did not restore the earlier view")
	}
	e2e.Contains(t, w.refusal(s, "/compact undo"), "to take back")
}

func TestAnEmptySession(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 32_000)
	s := w.Open()
	e2e.Contains(t, s.Submit("/context").Output, "Compacts at 24.8k; full at 30k", "from the first prompt on")
	e2e.Contains(t, w.refusal(s, "/compact"), "nothing to compact")
}

func TestUpToKeepsTheEnd(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 200_000)
	s := threeTurns(w)
	e2e.Contains(t, s.Submit("/context").Output, "of 200k tokens", "tool list", "  1. ", "ask-one", "  3. ", "ask-three")
	for _, bad := range []string{"up_to", "up_to 0", "up_to 4", "up_to two", "from", "from -1"} {
		e2e.Contains(t, w.refusal(s, "/compact "+bad), "needs the number of a turn")
	}
	s.Submit("/compact up_to 2")
	w.lacks(w.Model.Last(), "ask-three")
	r := w.turn(s, "next")
	w.has(r, "THE-SUMMARY", "ask-three", "answer-three")
	w.lacks(r, "ask-one", "answer-two")
}

func TestFromKeepsTheStartByteForByte(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 200_000)
	w.Write("AGENTS.md", "first version")
	s := threeTurns(w)
	w.Write("AGENTS.md", "second version")
	s.Submit("/compact from 2")
	r := w.turn(s, "next")
	w.has(r, "answer-one", "THE-SUMMARY")
	w.lacks(r, "ask-two", "answer-three")
	if !r.Extends(w.Model.Requests()[0]) {
		t.Error("the start changed")
	}
}

func TestRecall(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 200_000)
	s := w.Open()
	recall := func(args scripted.Args) string {
		return w.turn(s, "look", scripted.Call("Recall", args)).LastResult().Text
	}
	w.turn(s, "where?", scripted.Say(filler(3000)+"A configuração fica na porta 7431."))
	e2e.Contains(t, recall(scripted.Args{"query": "porta"}), "Nothing has been removed")
	s.Submit("/compact")
	e2e.Contains(t, recall(scripted.Args{"query": "CONFIGURACAO"}), "entry 2 (assistant)", "porta 7431")
	e2e.Contains(t, recall(scripted.Args{"entry": 2}), "go on with offset 8000")
	e2e.Contains(t, recall(scripted.Args{"entry": 2, "offset": 8000}), "porta 7431")
	e2e.Contains(t, recall(scripted.Args{"query": "zebra"}), "Nothing that was removed matches")
}

func TestAnotherModelGetsATranscript(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 200_000, `"compaction": {"model": "anthropic/small"}`)
	s := w.Open()
	w.turn(s, "FIRST", scripted.Say(filler(12_000)+"LAST"))
	s.Submit("/compact")
	pieces := w.summaryRequests()
	for _, r := range pieces {
		if r.Model != "small" || r.Tokens() > 8000 || len(r.Tools) > 0 {
			t.Errorf("%s got %d tokens and %d tools", r.Model, r.Tokens(), len(r.Tools))
		}
	}
	w.has(pieces[0], "FIRST")
	w.has(pieces[len(pieces)-1], "LAST", "THE-SUMMARY")
}

func TestTheCachedPrefixFollowsItsFlag(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 200_000, `"featureFlags": {"file": "~/flags.json"}`)
	w.Write("~/flags.json", `{"features": {"tengu_compact_cache_prefix": {"defaultValue": false}}}`)
	threeTurns(w).Submit("/compact")
	w.has(w.Model.Last(), "<transcript>", "answer-three")
	if len(w.Model.Last().Tools) > 0 {
		t.Errorf("the request has tools: %v", w.Model.Last().Tools)
	}
}

func TestAFailedSummaryChangesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 200_000)
	s := threeTurns(w)
	before := w.Model.Last()
	w.summary(scripted.Read("x"), scripted.Reply{})
	e2e.Contains(t, w.refusal(s, "/compact"), "no summary")
	if !w.turn(s, "next").Extends(before) {
		t.Error("the history changed")
	}
}

func TestAHookMayRefuse(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 200_000, `"hooks": {"PreCompact": [{"matcher": "manual", "hooks": [{"type": "command", "command": "echo not now >&2; exit 2"}]}]}`)
	e2e.Contains(t, w.refusal(threeTurns(w), "/compact"), "not now")
	w.wantSummaries(0)
}

func TestBadSettingsAreNamed(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]string{`"clearResultsAfterHours": -1`: "clearResultsAfterHours", `"modle": "x"`: "modle"} {
		r := newWorld(t, 200_000, `"compaction": {`+setting+`}`).Headless("hello")
		if r.Code == 0 || !strings.Contains(r.Stderr, want) {
			t.Errorf("%s: status %d, %s", setting, r.Code, r.Stderr)
		}
	}
}
