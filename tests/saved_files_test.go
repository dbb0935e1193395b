package tests

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

const (
	accentedTeam  = "{\"name\": \"Operações\",\n\"members\": [{\"name\": \"João\"}]}"
	accentedAgent = "---\nname: revisão\ndescription: Revê código.\ntools: Read\n---\nVocê revê código.\n"
	accentedRules = `{"rules": [{"id": "r", "trigger": {"event": "TaskCompleted"}, "condition": {"errorIncludes": ["conexão"]},
		"actions": [{"type": "notify_team", "teamName": "Operações", "recipients": ["João"], "summary": "It is down"}]}]}`
)

func windows1252(t *testing.T, text string) string {
	t.Helper()
	encoded, err := charmap.Windows1252.NewEncoder().String(text)
	e2e.NoError(t, err)
	return encoded
}

func TestNamesMatchHoweverTheirAccentsAreEncoded(t *testing.T) {
	t.Parallel()
	for _, form := range [][2]norm.Form{{norm.NFC, norm.NFD}, {norm.NFD, norm.NFC}} {
		one, other := form[0].String, form[1].String
		w := e2e.New(t, scripted.Say("Done."))
		w.Write(".verboo/hook-chains.json", one(accentedRules))
		w.Write(".verboo/team.json", other(accentedTeam))
		w.Write(".agents/agents/r.md", one(accentedAgent))
		w.Headless("go", "--agent", other("revisão"), "--hook-chains", "--verify", other("echo sem conexão; false")).Want(1)
		e2e.Contains(t, w.Run("team", "inbox").Want(0).Stdout, "It is down", other("João"))
	}
}

func TestAFileInAnotherEncodingIsRefusedAtItsLine(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ path, text, place, command string }{
		{"~/.verboo/settings.json", "{ // ação\n\"permissions\": {\"deny\": [\"Read(ação/**)\"]}}", "settings.json:2", "run -p go"},
		{".verboo/hook-chains.json", accentedRules, "hook-chains.json:1", "run -p go --hook-chains"},
		{".verboo/team.json", accentedTeam, "team.json:1", "team"},
		{".agents/agents/r.md", accentedAgent, "r.md:2", "run -p go --agent r"},
	} {
		w := e2e.New(t)
		w.Write(c.path, windows1252(t, c.text))
		e2e.Contains(t, w.Run(strings.Fields(c.command)...).Want(2).Stderr, c.place, "save the file as UTF-8")
	}
}

func TestMemoryInAnotherEncodingIsNamedAndKept(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Say("Done."))
	dir, line := filepath.Join(w.Project().StateDir, "memory"), windows1252(t, "- Não use mocks\n")
	w.Write(filepath.Join(dir, "MEMORY.md"), line)
	w.Write(filepath.Join(dir, "commits.md"), windows1252(t, "Commits semânticos\n"))
	w.Headless("go").Want(0)
	e2e.Contains(t, w.Read(filepath.Join(dir, "MEMORY.md")), line, "(commits.md)")
	e2e.Contains(t, w.Run("memory", "show", "commits").Want(0).Stdout, "Commits sem", "commits.md:1", "save the file as UTF-8")
}
