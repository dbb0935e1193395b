package tests

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

// The journal was written by the first release, and must never be regenerated.
func TestAJournalOfVersion1Resumes(t *testing.T) {
	t.Parallel()
	const id = "00000000-0000-4000-8000-000000000001"
	stored, err := os.ReadFile("testdata/journal-v1.jsonl")
	e2e.NoError(t, err)
	w := e2e.New(t, scripted.Say("done"))
	w.Write(filepath.Join(w.Project().SessionDir(""), id+".jsonl"), string(stored))

	if r := w.Headless("and now?", "--resume", id, "--model", "anthropic/claude-sonnet-4-5"); r.Code != 0 || r.Stderr != "" {
		t.Fatalf("got %+v, want a quiet resume", r)
	}
	e2e.Contains(t, string(w.Model.Last().Body), "change a.txt", "Let me look.", `1\told`, "edited at line 1", "It says new now.", "and now?")
}
