package instructions_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

// marks lists the words of the form <word!> in text.
func marks(text string) string {
	var words []string
	for _, match := range regexp.MustCompile(`<([^<>]+)!>`).FindAllStringSubmatch(text, -1) {
		words = append(words, match[1])
	}
	return strings.Join(words, " ")
}

func TestFilesAndImportsLoadInOrder(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	for name, content := range map[string]string{
		"~/.claude/CLAUDE.md": "<user!> @~/notes.md", "~/notes.md": "<notes!>",
		"~/private.md": "<private!>", ".env": "<secret!>", "code.md": "<code!>",
		"AGENTS.md": "\uFEFF<ação!>\r\nSee @docs/1.md, @my\\ file.md and @somebody.\r\n`@code.md`\r\n```\r\n@code.md\r\n```\r\n@.env @~/private.md",
		"docs/1.md": "<1!> @2.md @../AGENTS.md", "docs/2.md": "<2!> @3.md", "docs/3.md": "<3!> @4.md", "docs/4.md": "<4!> @5.md", "docs/5.md": "<5!>",
		"my file.md": "\xff\xfe<\x00w\x00!\x00>\x00", ".claude/rules/go.md": "<rule!>", "CLAUDE.local.md": "<local!>", "sub/AGENTS.md": "<sub!>",
	} {
		w.Write(name, content)
	}
	e2e.NoError(t, os.Symlink("AGENTS.md", w.Path("CLAUDE.md")))
	w.Model.Add(scripted.Say("done"))
	r := w.Headless("go")
	if got, want := marks(w.Model.Requests()[0].System), "user notes ação 1 2 3 4 w rule local"; got != want {
		t.Errorf("loaded %q, want %q", got, want)
	}
	if !strings.Contains(r.Stderr, ".env was not loaded") || !strings.Contains(r.Stderr, "private.md was not loaded") {
		t.Errorf("the user was told %q", r.Stderr)
	}
}

func TestAFoldersFilesComeWithTheFirstRead(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	for name, content := range map[string]string{
		"AGENTS.md": "<root!>", "a/AGENTS.md": "<a!> @more.md", "a/more.md": "<more!>", "a/b/CLAUDE.md": "<b!>", "a/b/file": "x", "other/AGENTS.md": "<other!>",
	} {
		w.Write(name, content)
	}
	read := scripted.Read("a/b/file")
	w.Model.Add(read, read, scripted.Say("done"))
	w.Headless("go")
	requests := w.Model.Requests()
	for i, want := range []string{"root", "root a more b", "root a more b"} {
		text := requests[i].System
		for _, m := range requests[i].Messages {
			for _, result := range m.Results {
				text += result.Text
			}
			text += m.Text
		}
		if got := marks(text); got != want || i > 0 && !requests[i].Extends(requests[i-1]) {
			t.Errorf("request %d holds %q, want %q and the same prefix", i+1, got, want)
		}
	}
}

func TestAFileInAnotherEncodingLoadsAndIsNamed(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Say("done"))
	w.Write("AGENTS.md", "<kept!>\nN\xe3o use mocks.")
	e2e.Contains(t, w.Headless("go").Want(0).Stderr, "AGENTS.md:2", "save the file as UTF-8")
	e2e.Contains(t, w.Model.Requests()[0].System, "<kept!>", "use mocks")
}

func TestAHugeFileLeavesRoomToWork(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Write("AGENTS.md", "<start!>"+strings.Repeat("Be careful. ", 200_000)+"<end!>")
	w.Write("CLAUDE.md", "<short!>")
	w.Model.Add(scripted.Say("done"))
	r := w.Headless("go", "--model", "haiku")
	if got := w.Model.Requests()[0]; marks(got.System) != "start short" || got.Tokens() > 60_000 || !strings.Contains(r.Stderr, "AGENTS.md was cut") {
		t.Errorf("loaded %q in %d tokens, and said %q", marks(got.System), got.Tokens(), r.Stderr)
	}
}
