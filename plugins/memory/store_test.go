package memory

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/plugins/internal/terms"
)

type folder struct {
	testing.TB
	*store
}

func newFolder(t testing.TB) folder { return folder{t, &store{dir: t.TempDir()}} }

func (f folder) put(name, description string) {
	f.Helper()
	_, err := f.save(note{name: name, description: description, kind: "project", body: "Body of " + description})
	e2e.NoError(f, err)
}

func (f folder) write(file, text string) {
	f.Helper()
	e2e.NoError(f, os.WriteFile(filepath.Join(f.dir, file), []byte(text), 0o600))
}

func (f folder) text(file string) string {
	f.Helper()
	data, err := os.ReadFile(filepath.Join(f.dir, file))
	e2e.NoError(f, err)
	return string(data)
}

// fill writes notes by hand, each a minute older than the next.
func (f folder) fill(count int) {
	for i := range count {
		n := note{name: fmt.Sprintf("note_%04d", i), description: fmt.Sprintf("Decisão número %d", i), kind: "project", body: strings.Repeat("Some words about the décision. ", 20)}
		f.write(n.name+extension, string(n.text()))
		e2e.NoError(f, os.Chtimes(filepath.Join(f.dir, n.name+extension), time.Time{}, time.Now().Add(time.Duration(i-count)*time.Minute)))
	}
}

// index is what the next session is given.
func (f folder) index(has []string, lacks ...string) string {
	f.Helper()
	if !f.inStep() {
		_, err := f.change(nil)
		e2e.NoError(f, err)
	}
	index := f.text(indexFile)
	if lines := strings.Count(index, "\n"); lines > maxLines || len(index) > maxBytes || !f.inStep() {
		f.Errorf("the index has %d lines and %d bytes; in step: %v", lines, len(index), f.inStep())
	}
	for _, text := range has {
		if strings.Count(index, text) != 1 {
			f.Errorf("the index does not have %q once:\n%s", text, index)
		}
	}
	for _, text := range lacks {
		if strings.Contains(index, text) {
			f.Errorf("the index has %q:\n%s", text, index)
		}
	}
	return index
}

func TestAFullIndexKeepsTheNewestNotes(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.fill(250)
	f.index([]string{"(note_0249.md)", "(note_0060.md)"}, "note_0000")
	f.put("note_0000", "a correction")
	f.put("note_0249", "another")
	f.index([]string{"(note_0000.md): a correction", "(note_0249.md): another"}, "número 249")
	if found, _ := f.search(terms.Parse("NOTE_0001 decisao")); len(found) == 0 || found[0].name != "note_0001" {
		t.Errorf("a note that left the index is not found")
	}
}

func TestHandWrittenLinesAreNeverLost(t *testing.T) {
	t.Parallel()
	for _, width := range []int{10, 400} {
		f := newFolder(t)
		var lines []string
		for i := range 260 {
			lines = append(lines, fmt.Sprintf("- rule %d %s.", i, strings.Repeat("x", width)))
		}
		f.write(indexFile, "\uFEFF"+strings.Join(lines, "\r\n"))
		f.put("one", "first save")
		f.put("two", "second save")
		all := f.index([]string{"first save", "second save", "- rule 259 ", archiveLine}) + f.text(archiveFile)
		for _, line := range lines {
			if strings.Count(all, line+"\n") != 1 {
				t.Fatalf("%q is not kept once", line)
			}
		}
	}
}

func TestChangesByHandAreHonoured(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	for _, name := range []string{"edited", "removed", "unlisted", "annotated"} {
		f.put(name, "was "+name)
	}
	index := strings.Replace(f.text(indexFile), "- [unlisted](unlisted.md): was unlisted\n", "## Mine\n", 1)
	f.write(indexFile, strings.Replace(index, "was annotated", "was annotated (important!)", 1))
	f.write("edited.md", "---\r\nname: edited\r\ndescription: now: different\r\n---\r\nText")
	f.write("My Notes.md", "# Added by hand\nText")
	e2e.NoError(f, os.Remove(filepath.Join(f.dir, "removed.md")))
	f.index([]string{"now: different\n## Mine\n- [annotated]", "(important!)", "(annotated.md)", "Added by hand"}, "was edited", "removed", "unlisted")

	f.put("my notes", "replaced")
	f.put("annotated", "corrected")
	f.index([]string{"(My Notes.md): replaced", "corrected", "## Mine"}, "unlisted", "important!")
	if !strings.Contains(f.text(archiveFile), "(important!)") {
		t.Error("the line about the corrected note is lost")
	}
	e2e.NoError(f, os.Remove(filepath.Join(f.dir, indexFile)))
	f.index([]string{"was unlisted", "corrected"})
}

func TestAnInterruptedSaveIsMended(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.put("first", "one")
	ledger, index := f.text(ledgerFile), f.text(indexFile)
	f.put("second", "two")
	f.write(ledgerFile, ledger) // the process died before it wrote the ledger
	f.index([]string{"(first.md)", "(second.md)"})
	f.write(ledgerFile, ledger) // or before it wrote the index too
	f.write(indexFile, index)
	f.index([]string{"(first.md)", "(second.md)"})
	f.write(ledgerFile, "{")
	f.index([]string{"(first.md)", "(second.md)"})
}

func TestBadNotesAreRefused(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	outside := filepath.Join(t.TempDir(), "outside.md")
	e2e.NoError(f, os.WriteFile(outside, []byte("mine"), 0o600))
	e2e.NoError(f, os.Symlink(outside, filepath.Join(f.dir, "link.md")))
	for _, name := range []string{"../escape", "/tmp/x", "", "..", "Memory", "MEMORY.md", "index archive", "link", strings.Repeat("n", 200)} {
		if _, err := f.save(note{name: name, description: "d", kind: "user", body: "b"}); err == nil {
			t.Errorf("the name %q was accepted", name)
		}
	}
	if f.text("link.md") != "mine" {
		t.Error("a file outside the folder was written")
	}
}

func TestSecrets(t *testing.T) {
	t.Parallel()
	filler := strings.Repeat("a1B2", 9)
	for _, text := range []string{
		"sk-" + filler, "use ghp_" + filler, "AKIA" + strings.Repeat("A7", 8), "-----BEGIN RSA PRIVATE KEY-----", "the key is [secret]",
		"postgres://ana:hunter@db/app", "DB_PASSWORD=hunter22", "a senha do banco é Gato123!", `"api_key": "abc123def"`,
		"Authorization: Bearer " + filler, "**Password:** tr0ub4dor", "AWS_SECRET_ACCESS_KEY=" + filler,
	} {
		if secretIn(text) == "" {
			t.Errorf("%q passes", text)
		}
	}
	for _, text := range []string{
		"The password is stored in the vault.", "token: $GITHUB_TOKEN", "The API key is OPENAI_KEY_2.", "max tokens: 200000", "secret: ~/.config/app2/key",
		"task-based-scheduling-with-2-queues", "postgres://user:${PASSWORD}@db/app", "http://localhost:8080/a@b", "commit 53c9856104d4522fed4445bbd834d8f59a35b6f2",
	} {
		if kind := secretIn(text); kind != "" {
			t.Errorf("%q is taken for %s", text, kind)
		}
	}
}

// The first search of a process reads every file; later ones read those that changed.
func BenchmarkSearch2000(b *testing.B) {
	f := newFolder(b)
	f.fill(2000)
	for _, name := range []string{"first", "later"} {
		b.Run(name, func(b *testing.B) {
			p := &plugin{store: store{dir: f.dir}}
			_, _ = p.matches("warm")
			for b.Loop() {
				if name == "first" {
					p.store.read = nil
				}
				if text, err := p.matches("decisao numero 1234"); err != nil || !strings.HasPrefix(text, "note_1234") {
					b.Fatal(text, err)
				}
			}
		})
	}
}
