package tests

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
	"github.com/verboo-kernel/verboo/kernel/journal"
)

func TestAFallbackThatCannotBeStoredStartsAtTheResume(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Write(".verboo/hook-chains.json", `{"version": 1, "rules": [{"id": "again",
		"trigger": {"event": "TaskCompleted", "outcome": "failed"}, "actions": [{"type": "spawn_fallback_agent"}]}]}`)
	w.Model.Add(scripted.Say("ready"), scripted.Fail(400, "no"), scripted.Say("recovered"), scripted.Say("done"))
	w.Headless("begin").Want(0)
	workers := filepath.Join(journal.StoreOf(w.Project()).Dir, w.Events(events.SessionStart)[0].SessionID)

	s := w.Open("--continue", "--hook-chains", "--trust-project")
	e2e.NoError(t, os.RemoveAll(workers))
	w.Write(workers, "a file, where the workers' journals need a folder")
	s.Submit("fail")
	e2e.Eventually(t, "the notice", func() bool {
		status, _ := s.Status(t.Context())
		return strings.Contains(strings.Join(status.Notices, "\n"), "gets it again when the session resumes")
	})
	s.Kill()
	e2e.NoError(t, os.Remove(workers))
	w.Headless("go on", "--continue", "--hook-chains", "--trust-project").Want(0)
	if spawned := w.Events(events.AgentSpawned); len(spawned) != 1 || spawned[0].AgentID != "fallback-1" {
		t.Errorf("got the agents %+v", spawned)
	}
}
