package compactor_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

// A world has a model that tells requests for a summary from the agent's steps,
// so that a script need not know when one comes.
type world struct {
	*e2e.World

	mu               sync.Mutex
	steps, summaries []scripted.Reply
}

// newWorld takes the model's window, and more lines of settings.
func newWorld(t testing.TB, window int, settings ...string) *world {
	w := &world{World: e2e.New(t)}
	w.configure(window, settings...)
	w.Model.SetWindow(window)
	w.Model.Handle(w.answer)
	return w
}

func (w *world) configure(window int, settings ...string) {
	models := fmt.Sprintf(`"model": "anthropic/main", "models": {"anthropic/main": {"contextWindow": %d}, "anthropic/small": {"contextWindow": 8000}}`, window)
	w.Settings("{" + strings.Join(append(settings, models), ",") + "}")
}

func (w *world) answer(r *scripted.Request) scripted.Reply {
	w.mu.Lock()
	defer w.mu.Unlock()
	script, reply := &w.steps, scripted.Say("ok")
	if asksSummary(r) {
		script, reply = &w.summaries, scripted.Say("THE-SUMMARY")
	}
	if len(*script) > 0 {
		reply, *script = (*script)[0], (*script)[1:]
	}
	return reply
}

// step scripts the agent's next replies. After those it says "ok".
func (w *world) step(replies ...scripted.Reply) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.steps = append(w.steps, replies...)
}

// summary scripts the next summaries. After those it is "THE-SUMMARY".
func (w *world) summary(replies ...scripted.Reply) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.summaries = append(w.summaries, replies...)
}

func asksSummary(r *scripted.Request) bool {
	return strings.Contains(r.Messages[len(r.Messages)-1].Text, "is about to be compacted")
}

func (w *world) summaryRequests() []*scripted.Request {
	return slices.DeleteFunc(w.Model.Requests(), func(r *scripted.Request) bool { return !asksSummary(r) })
}

// turn runs a prompt that must succeed, and returns its last request.
func (w *world) turn(s *e2e.Session, prompt string, replies ...scripted.Reply) *scripted.Request {
	w.T.Helper()
	w.step(replies...)
	if done := s.Turn(prompt); done.Outcome != events.Success {
		w.T.Fatalf("%.40q ended as %s: %s", prompt, done.Outcome, done.Error)
	}
	return w.Model.Last()
}

// refusal returns the error of an input that must be refused.
func (w *world) refusal(s *e2e.Session, input string) string {
	w.T.Helper()
	_, err := e2e.Try(s, events.Submit, events.SubmitRequest{Ref: s.Ref, Text: input})
	if err == nil {
		w.T.Fatalf("%.40q was accepted", input)
	}
	return err.Error()
}

// has checks that r holds each part exactly once, and lacks that it holds none.
func (w *world) has(r *scripted.Request, parts ...string) {
	w.T.Helper()
	w.counts(r, 1, parts)
}

func (w *world) lacks(r *scripted.Request, parts ...string) {
	w.T.Helper()
	w.counts(r, 0, parts)
}

func (w *world) counts(r *scripted.Request, want int, parts []string) {
	w.T.Helper()
	for _, part := range parts {
		if got := r.Count(part); got != want {
			w.T.Errorf("%.60q occurs %d times, want %d, in %.3000s", part, got, want, fmt.Sprint(r.Messages))
		}
	}
}

func (w *world) wantSummaries(want int) {
	w.T.Helper()
	if got := len(w.summaryRequests()); got != want {
		w.T.Fatalf("%d requests for a summary, want %d", got, want)
	}
}

func (w *world) wantNoOverflow() {
	w.T.Helper()
	for _, e := range w.Events(events.ModelFailed) {
		w.T.Errorf("a request failed: %s", e.Error)
	}
}

// filler is text of about that many tokens.
func filler(tokens int) string {
	return strings.Repeat("some words to fill the window up a bit.\n", tokens/10)
}

func reporting(tokens int, r scripted.Reply) scripted.Reply {
	r.Usage = &scripted.Usage{Input: tokens, Output: 1}
	return r
}
