package verify_test

import (
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func TestTheCheckDecidesTheOutcome(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Say("Done."), scripted.Say("Done."))
	const check = "test -f proof || { seq 100000; echo no proof >&2; exit 4; }"
	r := w.Headless("go", "--verify", check).Want(1)
	e2e.Contains(t, r.Stderr, "Exit code 4", "100000\nno proof")
	if r.Stdout != "" || len(r.Stderr) > 20_000 {
		t.Errorf("printed %q and %d bytes of errors", r.Stdout, len(r.Stderr))
	}
	if !w.Model.Requests()[0].Contains(check) {
		t.Error("the model was not told of the check")
	}
	w.Write("proof", "")
	e2e.Contains(t, w.Headless("go", "--verify", check).Want(0).Stdout, "Done.")
}

func TestTheCheckRunsInTheTasksFolderWhereverTheAgentWent(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Shell("mkdir sub && cd sub"), scripted.Say("Done."))
	w.Write("proof", "")
	w.Headless("go", "--verify", "test -f proof", e2e.Bypass).Want(0)
}

func TestADeniedCheckNeverRuns(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Say("Done."))
	e2e.Contains(t, w.Headless("go", "--verify", "touch ran", "--disallowedTools=Bash(touch *)").Want(2).Stderr, "--verify cannot run", "Bash(touch *)")
	if len(w.Model.Requests()) > 0 {
		t.Error("the model was asked")
	}
	e2e.Contains(t, w.Headless("go", "--verify", "touch ran", "--agent=explore").Want(1).Stderr, "could not run")
	if w.Exists("ran") {
		t.Error("the check ran")
	}
}

func TestAnAgentThatGivesUpIsNotChecked(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.GiveUp("no access"))
	e2e.Contains(t, w.Headless("go", "--verify", "touch ran").Want(1).Stderr, "gave up: no access")
	if w.Exists("ran") {
		t.Error("the check ran")
	}
}

func TestBadFlags(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	e2e.Contains(t, w.Headless("go", "--verify", " ").Want(2).Stderr, "--verify needs a command")
	e2e.Contains(t, w.Headless("go", "--verify", "true", "--verify-timeout", "soon").Want(2).Stderr, `"soon"`)
}
