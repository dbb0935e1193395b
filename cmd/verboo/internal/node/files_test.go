package node_test

import (
	"path/filepath"
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func TestATaskSeesFilesThatAreNewerThanItsServer(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scripted.Say("one"), scripted.Say("two"))
	w.serve()
	w.task("wait", w.submit("first")).Want(0)

	w.Write("~/.claude/skills/pdf/SKILL.md", "---\ndescription: Fills in forms\n---\nPDF-BODY")
	w.Write(filepath.Join(w.Project().StateDir, "memory", "ports.md"), "Staging listens on 7431")
	w.task("wait", w.submit("/pdf")).Want(0)
	e2e.Contains(t, string(w.Model.Last().Body), "pdf: Fills in forms", "PDF-BODY", "Staging listens on 7431")
}
