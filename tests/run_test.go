// Package tests has the tests that concern the whole of verboo, through its binary.
package tests

import (
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func TestATaskReadsEditsAndRuns(t *testing.T) {
	t.Parallel()
	w := e2e.New(t,
		scripted.Call("Read", scripted.Args{"file_path": "greet.sh"}),
		scripted.Call("Edit", scripted.Args{"file_path": "greet.sh", "old_string": "helo", "new_string": "hello"}),
		scripted.Call("Bash", scripted.Args{"command": "sh greet.sh"}),
		scripted.Say("Mended."),
	)
	w.Write("greet.sh", "echo helo\n")

	r := w.Headless("mend the greeting", "--permission-mode", "acceptEdits", "--allowedTools", "Bash(sh *)").Want(0)

	if r.Stdout != "Mended.\n" || r.Stderr != "" {
		t.Errorf("stdout %q, stderr %q", r.Stdout, r.Stderr)
	}
	e2e.Contains(t, w.Model.Requests()[3].LastResult().Text, "hello")
}

func TestAFrontEndApprovesACall(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Call("Write", scripted.Args{"file_path": "new.txt", "content": "text\n"}), scripted.Say("Written."))
	s := w.Open()

	s.Submit("write it")
	q := s.Question()
	e2e.Contains(t, q.Diff, "+text")
	q.Answer(events.Answer{Yes: true})

	if end := s.Settled(); end.Outcome != events.Success || w.Read("new.txt") != "text\n" {
		t.Errorf("the task ended with %+v", end)
	}
	s.Close().Want(0)
}
