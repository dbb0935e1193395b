package budget_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

// world has a model whose input is free, and whose output costs a dollar for 1,000 tokens.
func world(t *testing.T, settings string) *e2e.World {
	t.Parallel()
	w := e2e.New(t)
	w.Settings(`{"model": "anthropic/m", "models": {"anthropic/m": {"maxOutput": 1000, "inputPrice": 0, "outputPrice": 1000}}, ` + settings + `}`)
	return w
}

func costing(output int, reply scripted.Reply) scripted.Reply {
	reply.Usage = &scripted.Usage{Input: 1, Output: output}
	return reply
}

var glob = scripted.Call("Glob", scripted.Args{"pattern": "*"})

// spendAll is a model that uses all the output that it is allowed.
func spendAll(r *scripted.Request) scripted.Reply { return costing(r.MaxTokens, glob) }

func wantSpent(t *testing.T, w *e2e.World, flags ...string) {
	t.Helper()
	r := w.Headless("go", append(flags, "--output-format", "json")...)
	if r.Code != 1 || !strings.Contains(r.Stdout, `"error_max_budget_usd"`) || !strings.Contains(r.Stdout, "is spent") {
		t.Errorf("got %+v, want a spent budget", r)
	}
}

func spent(w *e2e.World) (total events.Usage) {
	for _, e := range w.Events(events.ModelReplied) {
		total = total.Plus(e.Usage)
	}
	return total
}

func outputLimits(w *e2e.World) (limits []int) {
	for _, r := range w.Model.Requests() {
		limits = append(limits, r.MaxTokens)
	}
	return limits
}

func TestOutputIsCappedAndSpendingSurvivesAResume(t *testing.T) {
	w := world(t, `"maxBudgetUsd": 2.5`)
	w.Model.Handle(spendAll)
	wantSpent(t, w)
	wantSpent(t, w, "--continue")
	wantSpent(t, w, "--continue", "--max-budget-usd", "3")
	if got, want := outputLimits(w), []int{1000, 1000, 500, 500}; !slices.Equal(got, want) {
		t.Errorf("requests allowed %v tokens, want %v", got, want)
	}
}

func TestATokenBudgetCountsInputAndNeedsNoPrice(t *testing.T) {
	w := world(t, "")
	if r := w.Headless("go", "--model", "anthropic/unknown", "--max-budget-usd", "1"); r.Code != 2 || !strings.Contains(r.Stderr, "price of anthropic/unknown") {
		t.Errorf("a dollar budget without a price: %+v", r)
	}
	w.Model.Handle(func(*scripted.Request) scripted.Reply { return glob })
	wantSpent(t, w, "--model", "anthropic/unknown", "--max-budget-tokens", "20000")
	if used := spent(w).Tokens(); used > 20000 || used < 10000 {
		t.Errorf("used %d tokens of 20000", used)
	}
}

func spawn(count int) scripted.Reply {
	var calls []scripted.Reply
	for i := range count {
		calls = append(calls, scripted.Call("Agent", scripted.Args{"description": "work", "prompt": fmt.Sprint("part ", i)}))
	}
	return costing(1, scripted.Calls(calls...))
}

func TestWorkersWaitForEachOthersReservations(t *testing.T) {
	w := world(t, `"maxBudgetUsd": 1.5`)
	var open atomic.Int32
	w.Model.Add(spawn(4), costing(1, scripted.Say("done")))
	work := costing(1, scripted.Say("worked"))
	work.Before = func(r *scripted.Request) {
		defer open.Add(-1)
		if open.Add(1) > 1 || r.MaxTokens != 1000 {
			t.Errorf("%d requests are open, and this one allows %d tokens", open.Load(), r.MaxTokens)
		}
		e2e.Eventually(t, "the others to be ready", func() bool { return len(w.Events(events.PromptSet)) == 5 })
	}
	w.Model.Thread("part", slices.Repeat([]scripted.Reply{work}, 4)...)
	if r := w.Headless("go"); r.Code != 0 || len(w.Model.Requests()) != 6 {
		t.Errorf("got %+v after %d requests", r, len(w.Model.Requests()))
	}
}

func TestTheWholeTreeSharesABudget(t *testing.T) {
	w := world(t, `"maxBudgetUsd": 6.5`)
	w.Model.Handle(func(r *scripted.Request) scripted.Reply { return costing(r.MaxTokens, spawn(2)) })
	wantSpent(t, w)
	wantSpent(t, w, "--continue")
	if cost := spent(w).CostUSD; cost != 6.5 || len(w.Events(events.AgentSpawned)) < 2 {
		t.Errorf("the tree spent $%v", cost)
	}
}

func TestNoRuleSpawnsPastABudget(t *testing.T) {
	w := world(t, `"maxBudgetUsd": 1`)
	w.Write(".verboo/hook-chains.json", `{"version": 1, "rules": [{"id": "again",
		"trigger": {"event": "TaskCompleted", "outcome": "failed"}, "actions": [{"type": "spawn_fallback_agent"}]}]}`)
	w.Model.Add(costing(1000, glob))
	wantSpent(t, w, "--hook-chains", "--trust-project")
	if agents := w.Events(events.AgentSpawned); len(agents) > 0 {
		t.Errorf("%d agents were spawned", len(agents))
	}
}

func TestAtATerminalEveryRequestCounts(t *testing.T) {
	w := world(t, `"maxBudgetUsd": 1.5`)
	w.Model.Add(scripted.Never(), costing(1000, scripted.Say("summary")), costing(400, scripted.Say("done")))
	s := w.Open()
	s.Submit("go")
	w.Model.WaitRequests(1)
	s.Interrupt() // which must free its reservation
	e2e.Must(s, events.Complete, events.CompleteRequest{Ref: s.Ref, Purpose: "summary", Prompt: "sum up"})
	if first, second := s.Turn("go on"), s.Turn("more"); first.Outcome != events.Success || second.ErrorCode != events.CodeBudget {
		t.Errorf("the turns ended with %q and %q", first.Error, second.Error)
	}
	if got, want := outputLimits(w), []int{1000, 1000, 500}; !slices.Equal(got, want) {
		t.Errorf("requests allowed %v tokens, want %v", got, want)
	}
}

func TestAServerThatReportsNoUsageIsNotFree(t *testing.T) {
	w := world(t, "")
	silent := glob
	silent.Usage = &scripted.Usage{}
	w.Settings(`{"providers": {"it": {"type": "openai-chat", "baseUrl": "` + w.Model.URL + `"}}}`)
	w.Model.Handle(func(*scripted.Request) scripted.Reply { return silent })
	wantSpent(t, w, "--model", "it/m", "--max-budget-tokens", "20000", "--max-turns", "50")
}

func TestAnUntrustedProjectCanOnlyLowerABudget(t *testing.T) {
	w := world(t, `"maxBudgetUsd": 1`)
	w.Model.Handle(spendAll)
	for _, amount := range []string{"100", "0.5"} {
		w.Write(".verboo/settings.json", `{"maxBudgetUsd": `+amount+`}`)
		wantSpent(t, w)
	}
	if got, want := outputLimits(w), []int{1000, 500}; !slices.Equal(got, want) {
		t.Errorf("requests allowed %v tokens, want %v", got, want)
	}
}

func TestABadAmountIsRefused(t *testing.T) {
	w := world(t, "")
	for _, amount := range []string{"0", "NaN", "1,50", ""} {
		if r := w.Headless("go", "--max-budget-usd="+amount); r.Code != 2 || !strings.Contains(r.Stderr, "above 0") {
			t.Errorf("%q: got %+v", amount, r)
		}
	}
	w.Settings("{\n" + `"maxBudgetTokens": "many"}`)
	if r := w.Headless("go"); r.Code != 2 || !strings.Contains(r.Stderr, "settings.json:2") {
		t.Errorf("got %+v", r)
	}
}

func TestARepeatedFailureIsNamedAndThenStopped(t *testing.T) {
	t.Parallel()
	for name, call := range map[string]scripted.Reply{
		"fails":   scripted.Read("missing"),
		"invalid": scripted.Call("Read", scripted.Args{"path": "missing"}),
		"refused": scripted.Write("f", "x"),
	} {
		t.Run(name, func(t *testing.T) {
			w := world(t, "")
			for range 7 {
				w.Model.Add(call, glob) // looking around changes nothing
			}
			w.Model.Add(call)
			r := w.Headless("go")
			if r.Code != 1 || !strings.Contains(r.Stderr, "failed 8 times") || w.Events(events.TaskCompleted)[0].Outcome != events.Failed {
				t.Errorf("got %+v", r)
			}
			told := slices.IndexFunc(w.Model.Requests(), func(r *scripted.Request) bool { return r.Contains("This same call") })
			if told != 5 {
				t.Errorf("the model was told in request %d, want after its third try", told+1)
			}
		})
	}
}

func TestFailingAgainAfterAChangeIsNoRepeat(t *testing.T) {
	w := world(t, "")
	for i := range 9 {
		w.Model.Add(scripted.Read("missing"), scripted.Call("Write", scripted.Args{"file_path": "f", "content": fmt.Sprint(i)}))
	}
	w.Model.Add(scripted.Say("done"))
	if r := w.Headless("go", "--permission-mode", "acceptEdits"); r.Code != 0 || w.Model.Requests()[18].Contains("This same call") {
		t.Errorf("got %+v", r)
	}
}

func TestAReplyThatBreaksOffIsPaidFor(t *testing.T) {
	w := world(t, `"maxBudgetUsd": 1`)
	w.Model.Add(scripted.Reply{Raw: func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(out, `data: {"type": "message_start", "message": {"usage": {"input_tokens": 7, "output_tokens": 800}}}`+"\n\n")
	}}, costing(1, glob))
	wantSpent(t, w)
	if got := spent(w); got.InputTokens != 8 || got.OutputTokens != 801 {
		t.Errorf("counted %+v, want both attempts", got)
	}
}

// Hook chains take any other outcome for a failure to recover from.
func TestAReplyThatIsStoppedIsPaidForAsCancelled(t *testing.T) {
	w := world(t, `"maxBudgetUsd": 1`)
	w.Model.Add(scripted.Reply{Raw: func(out http.ResponseWriter, r *http.Request) {
		out.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(out, `data: {"type": "message_start", "message": {"usage": {"input_tokens": 7, "output_tokens": 1}}}`+"\n\n"+
			`data: {"type": "content_block_start", "content_block": {"type": "text"}}`+"\n\n"+
			`data: {"type": "content_block_delta", "delta": {"type": "text_delta", "text": "half"}}`+"\n\n")
		_ = http.NewResponseController(out).Flush()
		<-r.Context().Done()
	}})
	s := w.Open()
	deltas, err := s.Conn.SubscribeSync(events.DeltaSubject("*"))
	e2e.NoError(t, err)
	s.Submit("go")
	_, err = deltas.NextMsg(time.Minute)
	e2e.NoError(t, err)
	s.Interrupt()
	if e := s.Await(events.ModelReplied); e.Outcome != events.Cancelled || e.Usage.Tokens() != 8 {
		t.Errorf("got %s with %+v", e.Outcome, e.Usage)
	}
}
