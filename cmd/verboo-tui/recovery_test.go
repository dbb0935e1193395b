package main_test

import (
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func TestAFallbacksWorkIsShownAndResumed(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Say("first try"), scripted.Write("ok.txt", "mended\n"), scripted.Say("the fallback's answer"))
	w.Write(".verboo/hook-chains.json", `{"rules": [{"id": "again", "trigger": {"event": "TaskCompleted", "outcomes": ["failed"]},
		"actions": [{"type": "spawn_fallback_agent"}]}]}`)
	story := []string{"first try", "Rule again fired", "1 + mended", "the fallback's answer", "Recovered"}
	for _, args := range [][]string{
		{"run", "go", "--hook-chains", "--verify", "test -f ok.txt", "--permission-mode", "acceptEdits"},
		{"run", "--continue"},
	} {
		term := launch(t, w, 160, 50, args...)
		term.await(append(story, idle)...)
		text := term.text()
		for i, part := range story {
			if strings.Count(text, part) != 1 || i > 0 && strings.Index(text, part) < strings.Index(text, story[i-1]) {
				t.Errorf("%q is repeated or out of place:\n%s", part, text)
			}
		}
		term.press(ctrlD)
		term.exitCode()
	}
}

func TestAWorkerLeavesItsChangesAndOneLine(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, worker("one"), scripted.Say("all done"))
	w.Model.Thread("task-one", scripted.Write("a.txt", "a\nb\n"), scripted.Say("written"))
	term := start(t, w, "run", "go", "--permission-mode", "acceptEdits")
	term.await("Write a.txt  +2 -0  by general-purpose", "all done", idle)
	if strings.Count(term.text(), "job one") != 1 {
		t.Errorf("the worker's end is missing or repeated:\n%s", term.text())
	}
}

func TestADeadPluginIsToldOfAndItsStatusGoes(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Write("~/.verboo/settings.json", `{"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "statusMessage": "checking the prompt",
		"command": "until test -e seen; do sleep 0.05; done; kill -9 $PPID"}]}]}}`)
	term := start(t, w)
	term.press("go", enter)
	term.await("checking the prompt")
	w.Model.Handle(func(*scripted.Request) scripted.Reply { return scripted.Say("went on") })
	w.Write("seen", "")
	term.await("plugin hooks stopped", idle)
	term.until("the status to go", func() bool { return !strings.Contains(term.screen.String(), "checking the prompt") })
}
