package todo_test

import (
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func todos(contentAndStatus ...string) scripted.Reply {
	var items []scripted.Args
	for i := 0; i < len(contentAndStatus); i += 2 {
		items = append(items, scripted.Args{"content": contentAndStatus[i], "status": contentAndStatus[i+1]})
	}
	return scripted.Call("TodoWrite", scripted.Args{"todos": items})
}

func TestTheListIsShownUntilItIsDone(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	results := w.Tools([]scripted.Reply{todos("Find it", "completed", "Fix\nit", "in_progress", "Test it", "pending"), todos("x", "soon"), todos(" ", "pending")})
	if results[0].IsError || !results[1].IsError || !results[2].IsError {
		t.Errorf("want only the first list taken, got %+v", results)
	}

	s := w.Open("--continue")
	panel := func() string {
		return s.Await(events.Shown, func(e events.Event) bool { return e.Plugin == "todo" && e.Slot == events.SlotPanel }).Text
	}
	if got := panel(); got != "[x] Find it\n[>] Fix it\n[ ] Test it" {
		t.Errorf("after a resume, the panel holds %q", got)
	}
	w.Model.Add(todos("Fix it", "completed"), scripted.Say("done"))
	s.Turn("go on")
	if got := panel(); got != "" {
		t.Errorf("with all done, the panel holds %q", got)
	}
}
