package compactor_test

import (
	"syscall"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func TestInstructionsAndPinsOutliveASummary(t *testing.T) {
	t.Parallel()
	const pin = "Nunca use `git push --force`,\n  nem $HOME <b>."
	w := newWorld(t, 200_000)
	w.Write("AGENTS.md", "OLD-RULE")
	w.Write("sub/AGENTS.md", "NESTED-RULE")
	w.Write("sub/f", "text")
	s := w.Open()
	s.Submit("/pin " + pin)
	s.Submit("/pin PASSING-NOTE")
	w.has(w.turn(s, "first", scripted.Read("sub/f")), pin, "NESTED-RULE")
	s.Submit("/unpin 2")
	e2e.Contains(t, w.refusal(s, "/unpin 2"), "needs the number")
	w.turn(s, "second")
	w.Write("AGENTS.md", "NEW-RULE")
	for range 2 {
		s.Submit("/compact")
		r := w.turn(s, "next")
		w.has(r, pin, "NEW-RULE", "NESTED-RULE")
		w.lacks(r, "OLD-RULE", "PASSING-NOTE")
		s.Close()
		s = w.Open("--continue")
	}
}

func TestAnApprovedPlanOutlivesSummaries(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 200_000)
	w.step(scripted.Call("ExitPlanMode", scripted.Args{"plan": "1. THE-PLAN"}))
	s := w.Open("--permission-mode=plan")
	s.Submit("plan it")
	s.Question().Answer(events.Answer{Yes: true})
	if mode := s.Settled().PermissionMode; mode == "plan" {
		t.Fatal("still in plan mode")
	}
	for range 2 {
		s.Submit("/compact")
		w.has(w.turn(s, "go on"), "THE-PLAN", "The plan that the user approved")
	}
}

func TestTheWorkInHandIsPutBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 200_000)
	w.Write(".claude/skills/tidy/SKILL.md", "---\ndescription: Tidies\n---\nSKILL-BODY")
	w.step(scripted.Call("Skill", scripted.Args{"skill": "tidy"}),
		scripted.Call("TodoWrite", scripted.Args{"todos": []scripted.Args{{"content": "OPEN-ITEM", "status": "pending"}}}))
	for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
		w.Write(name, "TEXT-OF-"+name)
		w.step(scripted.Read(name))
	}
	w.Headless("work").Want(0)
	w.Write("f", "CHANGED-f")
	w.Headless("/compact", "--continue", "--disallowedTools", "Read(e)").Want(0)
	w.Headless("go on", "--continue").Want(0)
	w.has(w.Model.Last(), "SKILL-BODY", "OPEN-ITEM", "TEXT-OF-b", "TEXT-OF-c", "TEXT-OF-d", "CHANGED-f")
	w.lacks(w.Model.Last(), "TEXT-OF-a", "TEXT-OF-e", "TEXT-OF-f")
}

func TestWhatTheUserAddsStaysWordForWord(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 200_000)
	w.Write("f", "text")
	first, asked, release := scripted.Held(scripted.Read("f"))
	w.step(first, scripted.Read("f"), reporting(170_000, scripted.Read("f")), scripted.Read("f"), reporting(170_000, scripted.Read("f")))
	s := w.Open()
	s.Submit("THE-REQUEST")
	e2e.Receive(t, "the held request", asked)
	s.Submit("THE-AFTERTHOUGHT")
	release()
	s.Settled()
	w.wantSummaries(2)
	w.has(w.Model.Last(), "THE-REQUEST", "THE-AFTERTHOUGHT", "THE-SUMMARY")
}

func TestAWorkersReportArrivesOnce(t *testing.T) {
	t.Parallel()
	for _, when := range []string{"before", "during", "after"} {
		t.Run(when, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, 200_000)
			w.Write("f", "text")
			report, _, finish := scripted.Held(scripted.Say("THE-REPORT"))
			full, fullAsked, fill := scripted.Held(reporting(170_000, scripted.Read("f")))
			summary, summaryAsked, summarise := scripted.Held(scripted.Say("THE-SUMMARY"))
			next, nextAsked, goOn := scripted.Held(scripted.Read("f"))
			w.Model.Thread("THE-BRIEF", report)
			w.step(scripted.Call("Agent", scripted.Args{"description": "dig", "prompt": "THE-BRIEF", "run_in_background": true}), full, next)
			w.summary(summary)
			s := w.Open()
			s.Submit("delegate")
			for _, stage := range []struct {
				name    string
				asked   <-chan struct{}
				release func()
			}{{"before", fullAsked, fill}, {"during", summaryAsked, summarise}, {"after", nextAsked, goOn}} {
				e2e.Receive(t, "the held request", stage.asked)
				if stage.name == when {
					finish()
					s.Await(events.MessageQueued)
				}
				stage.release()
			}
			s.Settled()
			w.has(w.Model.Last(), "THE-SUMMARY", "THE-REPORT", "Your workers")
		})
	}
}

func TestKillingThePluginLosesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 200_000)
	s := w.Open()
	s.Submit("/pin THE-PIN")
	w.turn(s, "first", reporting(170_000, scripted.Say("THE-ANSWER")))
	summary, asked, _ := scripted.Held(scripted.Say("never sent"))
	w.summary(summary)
	w.step(reporting(170_000, scripted.Say("second answer")))
	s.Submit("second")
	e2e.Receive(t, "the held request", asked)
	e2e.NoError(t, syscall.Kill(s.Plugin("compactor").PID, syscall.SIGKILL))
	if done := s.Settled(); done.Outcome != events.Success {
		t.Fatalf("%s: %s", done.Outcome, done.Error)
	}
	w.has(w.Model.Last(), "THE-PIN", "THE-ANSWER")
	e2e.Receive(t, "the summary to be cancelled", w.summaryRequests()[0].HungUp)
	w.has(w.turn(s, "third"), "THE-PIN", "THE-SUMMARY")
}

func TestAnInterruptedSummaryIsNoFailure(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 200_000)
	s := w.Open()
	w.turn(s, "first", reporting(170_000, scripted.Say("a")))
	summary, asked, _ := scripted.Held(scripted.Say("never sent"))
	w.summary(summary)
	s.Submit("second")
	e2e.Receive(t, "the held request", asked)
	s.Interrupt()
	e2e.Receive(t, "the summary to be cancelled", w.summaryRequests()[0].HungUp)
	w.has(w.turn(s, "third"), "THE-SUMMARY", "second", "third")
	if failures := w.Events("CompactionFailed"); len(failures) > 0 {
		t.Error(failures[0].Text)
	}
}
