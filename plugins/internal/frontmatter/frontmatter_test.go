package frontmatter_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/verboo-kernel/verboo/plugins/internal/frontmatter"
)

func parse(t *testing.T, fields string) frontmatter.Document {
	t.Helper()
	doc, err := frontmatter.Parse("---\n" + fields + "\n---\nBody\n")
	if err != nil || doc.Body != "Body" {
		t.Fatalf("%q: body %q, error %v", fields, doc.Body, err)
	}
	return doc
}

func TestADescriptionNeverDamagesTheNextField(t *testing.T) {
	for written, want := range map[string]string{
		"plain":                                "plain",
		"'a: b' # note":                        "a: b",
		"Use when: it breaks":                  "Use when: it breaks",
		">-\n  one\n  two":                     "one two",
		"|\n\tone\n\ttwo":                      "one\ntwo",
		`"never closed`:                        `"never closed`,
		"[file]":                               "[file]",
		"an <example> unclosed":                "an <example> unclosed",
		"See\n<example>\nuser: hi\n</example>": "See\n<example>\nuser: hi\n</example>",
	} {
		doc := parse(t, "description: "+written+"\ntools: Read")
		if got := doc.Text("description"); got != want || doc.Text("tools") != "Read" {
			t.Errorf("%q: description %q, tools %q", written, got, doc.Text("tools"))
		}
	}
}

func TestLists(t *testing.T) {
	want := []string{"Read", "Bash(git add:*, x)"}
	for _, written := range []string{
		"Read, Bash(git add:*, x)", "Read Bash(git add:*, x)", `[Read, "Bash(git add:*, x)"]`,
		"\n- Read\n- Bash(git add:*, x)", "\n\t- Read # why\n\t- Bash(git add:*, x)", `"Read", "Bash(git add:*, x)",`,
	} {
		f, _ := parse(t, "allowed-tools: "+written).Get("allowedTools")
		if got, err := f.List(); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: %q, %v", written, got, err)
		}
	}
	for _, written := range []string{"[Read, Grep", "Bash(ls", "{bash: false", "\n  bash: false\n edit: false", "\n  - a: b"} {
		f, _ := parse(t, "tools: "+written).Get("tools")
		if got, err := f.List(); err == nil {
			t.Errorf("%q was read as %q", written, got)
		}
	}
}

func TestMapsKeepOrderAndLines(t *testing.T) {
	f, _ := parse(t, "  name: x\n  permission:\n    edit: deny\n    bash:\n      z: ask\n      a: allow").Get("permission")
	outer, _ := f.Map()
	inner, err := outer[1].Map()
	if err != nil || inner[1].Key != "a" || inner[1].Text() != "allow" || inner[1].Line != 7 {
		t.Fatalf("%+v, %v", inner, err)
	}
}

func TestSwallowedFieldsAreFound(t *testing.T) {
	for written, want := range map[string]int{
		"name: x\n tools: Read": 3, "name: x\ntools = Read": 3, "name: x\ntools Read": 3, "tools = Read": 2,
		"name: |\n  tools: many": 0, "name: all the\n  tools you need": 0,
	} {
		if got := parse(t, written).Fields[0].Swallowed("tools"); got != want {
			t.Errorf("%q: line %d, want %d", written, got, want)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "---\nname: café\n---\nBody\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{"\uFEFF" + clean, strings.ReplaceAll(clean, "\n", " \r\n"), "\n\n" + clean, wide} {
		path := filepath.Join(t.TempDir(), "a.md")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if doc, err := frontmatter.Read(path); err != nil || doc.Text("name") != "café" || doc.Body != "Body" {
			t.Errorf("%q: %+v, %v", text, doc, err)
		}
	}
	if _, err := frontmatter.Parse("---\ntools: Read\nBody"); !errors.Is(err, frontmatter.ErrUnclosed) {
		t.Errorf("unclosed frontmatter: %v", err)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a: b", "[x", "&a [*a]", "\"\\", "<example>\nuser: x", "\n  k: {a: b}", "x\n...\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := frontmatter.Parse("---\ndescription: " + text + "\ntools: Read\n---\n")
		for _, field := range doc.Fields {
			_, _ = field.List()
			_, _ = field.Map()
			field.Swallowed("tools")
		}
		if !strings.Contains(text, "\n---") && (err != nil || doc.Text("tools") != "Read") {
			t.Errorf("the restriction after %q is lost: %v", text, err)
		}
		if got := parse(t, "a: "+frontmatter.Quote(text)).Text("a"); utf8.ValidString(text) && got != strings.TrimSpace(text) {
			t.Errorf("%q came back as %q", text, got)
		}
	})
}
