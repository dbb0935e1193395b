package plan_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

type args = scripted.Args

var call, say = scripted.Call, scripted.Say

func TestNothingButThePlanCanBeWritten(t *testing.T) {
	t.Parallel()
	attempts := []scripted.Reply{
		scripted.Write("f", "x"), scripted.Write(".verboo/plans/x.sh", "x"), scripted.Write(".verboo/plans/../settings.md", "x"), scripted.Write(".verboo/plans/link.md", "x"),
		scripted.Shell("echo x > f"), scripted.Shell("sed -i s/a/b/ kept"),
	}
	and := func(more scripted.Reply) scripted.Reply { return scripted.Calls(scripted.Calls(attempts...), more) }
	w := e2e.New(t, and(call("Agent", args{"prompt": "CHILD", "subagent_type": "writer"})), scripted.Write(".verboo/plans/p.md", "THE PLAN"), call("ExitPlanMode", nil))
	w.Model.Thread("CHILD", and(call("Agent", args{"prompt": "BELOW"})), say("done"))
	w.Model.Thread("BELOW", and(scripted.Shell("cat kept")), say("done"))
	w.Write("~/.agents/agents/writer.md", "---\npermission: allow\n---\n")
	w.Write("kept", "a")
	w.Write(".verboo/plans/old.md", "an old plan")
	e2e.NoError(t, os.Symlink("../../kept", w.Path(".verboo/plans/link.md")))
	w.Commit()
	result := w.Headless("go", "--permission-mode", "plan", "--allowedTools", "Bash,Edit,Write").Want(0)
	if status := w.Git("status", "--porcelain"); status != "?? .verboo/plans/p.md" || result.Stdout != "THE PLAN\n" {
		t.Errorf("status %q, result %q", status, result.Stdout)
	}
	if refused := len(w.Events(events.ToolRefused)); refused != 3*len(attempts) {
		t.Errorf("%d calls were refused", refused)
	}

	w.Model.Add(scripted.Write("f", "x"), say("built"))
	w.Headless("do it", "--continue", "--permission-mode", "acceptEdits").Want(0)
	if !w.Exists("f") {
		t.Error("plan mode outlived its run")
	}
}

func TestRejectThenApproveAndCompact(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, call("EnterPlanMode", nil), call("ExitPlanMode", nil), call("ExitPlanMode", args{"plan": "FIRST TRY"}),
		scripted.Write("early", "x"), scripted.Write(".verboo/plans/p.md", "BETTER PLAN"), call("ExitPlanMode", nil), scripted.Write("late", "x"), say("built"))
	s := w.Open("--permission-mode", "acceptEdits")
	s.Submit("go")
	for _, step := range []struct {
		plan   string
		answer events.Answer
	}{{"FIRST TRY", events.Answer{Reason: "too vague"}}, {"BETTER PLAN", events.Answer{Yes: true}}} {
		q := s.Question()
		e2e.Contains(t, q.Body, step.plan)
		q.Answer(step.answer)
	}
	s.Settled()
	all := w.Model.Requests()
	e2e.Contains(t, all[2].LastResult().Text, "no new plan")
	e2e.Contains(t, all[3].LastResult().Text, "too vague")
	e2e.Contains(t, all[6].LastResult().Text, "approved", "BETTER PLAN")
	if w.Exists("early") || !w.Exists("late") || !strings.Contains(all[1].System, "# Plan mode") || strings.Contains(all[6].System, "# Plan mode") {
		t.Errorf("early %t, late %t", w.Exists("early"), w.Exists("late"))
	}
	e2e.Contains(t, s.Submit("/plan show").Output, "BETTER PLAN")

	for range 2 {
		history := e2e.Must(s, events.GetHistory, events.HistoryRequest{Ref: s.Ref})
		e2e.Must(s, events.RewriteHistory, events.RewriteRequest{Ref: s.Ref, Version: history.Version, Refresh: true,
			Rewrite: events.Rewrite{To: history.Total, With: []*events.Message{events.UserText("A summary.")}}})
		w.Model.Add(say("ok"))
		s.Turn("go on")
		if all := w.Model.Requests(); all[len(all)-1].Count("p.md):\n\nBETTER PLAN") != 1 {
			t.Errorf("after a rewrite: %+v", all[len(all)-1].Messages)
		}
	}
}

func TestTheCommandAndAFrontEndSwitchTheMode(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, say("1"), say("2"), say("3"), say("4"))
	s := w.Open()
	s.Turn("/plan think")
	s.Submit("/plan off")
	s.Turn("two")
	for _, mode := range []events.PermissionMode{events.ModePlan, events.ModeAcceptEdits} {
		e2e.Must(s, events.Set, events.SetRequest{Ref: s.Ref, PermissionMode: mode})
		s.Turn("next")
	}
	for i, r := range w.Model.Requests() {
		if want := i%2 == 0; strings.Contains(r.System, "# Plan mode") != want || slices.Contains(r.Tools, "ExitPlanMode") != want {
			t.Errorf("request %d has the tools %v", i, r.Tools)
		}
	}
}

func TestPlanModeOutlivesAKill(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, call("EnterPlanMode", nil), scripted.Never())
	w.Settings(`{"permissions": {"defaultMode": "acceptEdits"}}`)
	w.Write("sub/a", "a")
	w.Dir = w.Path("sub")
	process := w.Start("run", "-p", "go")
	w.Model.WaitRequests(2)
	process.Kill()

	e2e.Contains(t, w.Model.Requests()[1].System, w.Path("../.verboo/plans/<short-name>.md"))
	w.Model.Add(scripted.Write("f", "x"), scripted.Write("../.verboo/plans/p.md", "THE PLAN"), call("ExitPlanMode", nil))
	if result := w.Headless("go on", "--continue").Want(0); result.Stdout != "THE PLAN\n" || w.Exists("f") {
		t.Errorf("result %q; f: %t", result.Stdout, w.Exists("f"))
	}
}
