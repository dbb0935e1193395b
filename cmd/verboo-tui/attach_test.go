package main_test

import (
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func TestAttachApprovesAndLeavesTheTaskRunning(t *testing.T) {
	t.Parallel()
	attached, left := make(chan struct{}), make(chan struct{})
	call := touch("made.txt")
	call.Hold = attached
	w := e2e.New(t, call, scripted.Reply{Text: "went on", Hold: left})
	server := w.Start("serve")
	e2e.Eventually(t, "the server", func() bool { return strings.Contains(server.Stderr(), "serving") })
	w.Run("task", "submit", "make the file", "--id", "one").Want(0)
	w.Model.WaitRequests(1)

	term := start(t, w, "attach")
	term.await("make the file")
	close(attached)
	term.await("Allow Bash?")
	term.answer("y")
	w.Model.WaitRequests(2)
	term.press("/exit", enter)
	if code := term.exitCode(); code != 0 || !w.Exists("made.txt") {
		t.Fatalf("exit status %d:\n%s", code, term.text())
	}

	term = start(t, w, "attach", "one")
	close(left)
	if code := term.exitCode(); code != 0 {
		t.Errorf("exit status %d at the task's end", code)
	}
	e2e.Contains(t, term.text(), "went on")
	w.Run("task", "wait", "one").Want(0)
}
