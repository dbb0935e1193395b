package main_test

import (
	"bytes"
	"image"
	"image/png"
	"path/filepath"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func TestTypingDuringATurnSteersTheNextStep(t *testing.T) {
	t.Parallel()
	w, hold := e2e.New(t), make(chan struct{})
	first := scripted.Call("Glob", scripted.Args{"pattern": "*.none"})
	first.Hold = hold
	w.Model.Add(first, scripted.Say("steered"))
	term := start(t, w)
	term.press("go", enter)
	w.Model.WaitRequests(1)
	term.press("use tabs", enter)
	term.await("queued: use tabs")
	e2e.Eventually(t, "the message in the inbox", func() bool { return len(w.Events(events.MessageQueued)) > 0 })
	close(hold)
	term.await("❯ use tabs", "steered", idle)
	if !w.Model.Requests()[1].Contains("use tabs") || strings.Count(term.text(), "use tabs") != 1 {
		t.Errorf("the message was lost or repeated:\n%s", term.text())
	}
}

func TestEscapeGivesQueuedTextBack(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Never(), scripted.Say("afresh"))
	term := start(t, w, "run", "go")
	w.Model.WaitRequests(1)
	term.press("use tabs", enter)
	e2e.Eventually(t, "the message in the inbox", func() bool { return len(w.Events(events.MessageQueued)) > 0 })
	term.press(escape)
	term.await("Stopped", "┃ use tabs")
	term.press(ctrlU, "use spaces", enter)
	term.await("afresh", idle)
	if w.Model.Requests()[1].Contains("use tabs") || strings.Contains(term.text(), "use tabs") {
		t.Errorf("the message was sent all the same:\n%s", term.text())
	}
}

func TestCompletionImagesAndTheOutsideEditor(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	var picture bytes.Buffer
	e2e.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 4, 4))))
	w.Write("shots/my café.png", picture.String())
	w.Env["EDITOR"] = "printf 'from the editor' >>"
	w.Model.Add(scripted.Say("seen"))
	term := start(t, w)
	term.press("see @caf")
	term.await("❯ @shots/my café.png")
	term.press(tab, ctrlG)
	term.await("from the editor")
	term.press(enter)
	term.await("seen", idle)
	const want = `see @"shots/my café.png" from the editor`
	if got := w.Model.Requests()[0].Messages[0]; !strings.Contains(got.Text, want) || got.Images != 1 {
		t.Errorf("the model got %q and %d images", got.Text, got.Images)
	}
	term.press(ctrlD)
	if code := term.exitCode(); code != 0 || !strings.Contains(term.text(), "--resume") {
		t.Errorf("exit code %d:\n%s", code, term.text())
	}

	term = start(t, w)
	term.press(up)
	term.await("┃ " + want)
}

func TestCommandsOfTheTerminal(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Model.Add(scripted.Say("first answer"), scripted.Say("second answer"), scripted.Say("third answer"))
	term := start(t, w)
	term.press("about apples", enter)
	term.await("first answer", idle)
	term.press("/cos")
	term.await("Show the tokens and cost")
	term.press(enter)
	term.await("cache read")
	term.press("/model haiku", enter, shiftTab)
	term.await("The model is now anthropic/claude-haiku", "accept edits")
	term.press("/clear", enter, "about pears", enter)
	term.await("second answer", idle)
	term.press("/resume", enter)
	term.await("Resume a session")
	term.press("appl", enter, "and more", enter)
	term.await("third answer", idle)
	requests := w.Model.Requests()
	if r := requests[1]; r.Contains("apples") || !strings.Contains(r.Model, "haiku") {
		t.Errorf("after /clear, %s was asked %+v", r.Model, r.Messages)
	}
	if r := requests[2]; !r.Contains("apples") || r.Contains("pears") || strings.Count(term.text(), "first answer") != 2 {
		t.Errorf("after /resume, the model got %+v:\n%s", r.Messages, term.text())
	}
	term.press("/plugins", enter)
	term.await("linked")
	term.press("/help", enter)
	term.await("ctrl+g")
}

func TestAWorkerCanBeOpenedAndStopped(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Model.Add(worker("slow"), scripted.Say("went on without it"))
	w.Model.Thread("task-slow", scripted.Never())
	term := start(t, w)
	term.press("go", enter)
	term.await("job slow", "running")
	term.press(ctrlT, enter)
	term.await("❯ task-slow")
	term.press("q")
	term.await("x stop")
	term.press("x")
	term.await("went on without it", "cancelled")
}

func TestPluginsAreManagedAndACompactionIsShown(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Say(strings.Repeat("long ", 3000)+"\nfirst answer"), scripted.Say("second answer"), scripted.Say("the summary"))
	term := start(t, w, "run", "one")
	term.await("first answer", idle)
	term.press("two", enter)
	term.await("second answer", idle)
	term.press("/plugins ")
	term.await("/plugins [logs NAME")
	term.press("nonsense", enter)
	term.await("expected one of")
	term.press("/compact", enter)
	term.await("◆ Compacted")
}

func TestARunningCommandShowsItsOutput(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Shell("seq 9001 9999; until [ -e go-on ]; do sleep 0.05; done"), scripted.Say("finished"))
	term := start(t, w, "run", "--allowedTools", "Bash", "--", "go")
	term.await("│ 9996", "│ 9999", "esc to stop")
	w.Write("go-on", "")
	term.await("finished", idle)
	if text := term.text(); strings.Count(text, "│ 9999") != 1 || strings.Contains(text, "│ 9995") {
		t.Errorf("only the last lines should show, once:\n%s", text)
	}
}

func TestAnOpenedWorkerShowsItsRunningCommand(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, worker("slow"), scripted.Say("finished"))
	w.Model.Thread("task-slow", scripted.Shell("seq 9998 9999; until [ -e go-on ]; do sleep 0.05; date +tick-%s; done"), scripted.Say("done"))
	term := start(t, w, "run", "--allowedTools", "Bash", "--", "go")
	term.await("job slow", "running")
	term.press(ctrlT, enter)
	term.await("○ Bash seq 9998", "│ tick-")
	w.Write("go-on", "")
	term.await("✓ Bash seq 9998")
}

func TestACommandsPromptIsNotKeptAsTyped(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Say("first answer"), scripted.Say("second answer"))
	w.Write(".claude/commands/long.md", "THE-BODY")
	term := start(t, w, "run", "/long")
	term.await("first answer", idle)
	term.press("typed", enter)
	history := filepath.Join(w.Project().StateDir, "prompts.json")
	e2e.Eventually(t, "the prompt in the history", func() bool { return w.Exists(history) && strings.Contains(w.Read(history), "typed") })
	if kept := w.Read(history); strings.Contains(kept, "THE-BODY") {
		t.Errorf("the history is %s", kept)
	}
}

func TestTheContextIsMeasuredByTheNewModelAtOnce(t *testing.T) {
	t.Parallel()
	reply := scripted.Say("an answer")
	reply.Usage = &scripted.Usage{Input: 20_000, Output: 1}
	w := e2e.New(t, reply)
	w.Settings(`{"model": "anthropic/big", "models": {"anthropic/big": {"contextWindow": 200000}, "anthropic/small": {"contextWindow": 40000}}}`)
	term := start(t, w, "run", "go")
	term.await("10% context", idle)
	term.press("/model anthropic/small", enter)
	term.await("50% context")
}
