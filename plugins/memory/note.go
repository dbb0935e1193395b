package memory

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/internal/usertext"
	"github.com/verboo-kernel/verboo/plugins/internal/frontmatter"
	"github.com/verboo-kernel/verboo/plugins/internal/terms"
)

const (
	extension = ".md"
	maxName   = 80
	maxBody   = 20_000
	// maxShown is how many characters of a description the index shows.
	maxShown = 150
)

// A note is one topic file. It never changes once it is read.
type note struct {
	stamp
	name, description, kind, body string
	// err says why the file cannot be read, and garbled why some of its letters cannot.
	err, garbled error

	foldedHead, foldedBody string
}

// readNote makes what it can of a file, since people write them too.
func readNote(dir string, s stamp) *note {
	text, err := usertext.ReadRaw(filepath.Join(dir, s.file))
	garbled := usertext.Check(s.file, text)
	text = strings.ToValidUTF8(text, "\uFFFD")
	doc, unclosed := frontmatter.Parse(text)
	if unclosed != nil {
		doc.Body = text
	}
	n := &note{stamp: s, kind: prose.OneLine(doc.Text("type")), body: doc.Body, err: err, garbled: garbled}
	n.name = cmp.Or(prose.OneLine(doc.Text("name")), n.stem())
	if n.description = prose.OneLine(doc.Text("description")); n.description == "" {
		first, _, _ := strings.Cut(strings.TrimLeft(doc.Body, "#-\n "), "\n")
		n.description = cmp.Or(shorten(prose.OneLine(first)), n.name)
	}
	n.foldedHead, n.foldedBody = terms.Fold(n.stem()+" "+n.name+" "+n.description+" "+n.kind), terms.Fold(n.body)
	return n
}

func (n *note) stem() string { return strings.TrimSuffix(n.file, filepath.Ext(n.file)) }

func (n *note) text() []byte {
	return fmt.Appendf(nil, "---\nname: %s\ndescription: %s\ntype: %s\n---\n\n%s\n", frontmatter.Quote(n.name), frontmatter.Quote(n.description), n.kind, n.body)
}

// line is the note's entry in the index.
func (n *note) line() string {
	return fmt.Sprintf("- [%s](%s): %s", shorten(n.name), n.file, shorten(n.description))
}

func (n *note) heading() string {
	heading := fmt.Sprintf("%s (%s, %s): %s", n.stem(), cmp.Or(n.kind, "note"), n.modified.Format("2006-01-02"), n.description)
	if n.garbled != nil {
		heading += fmt.Sprintf(" (%v)", n.garbled)
	}
	return heading
}

// tidy prepares a new note for saving, or says what is wrong with it.
func (n *note) tidy() error {
	n.name, n.description, n.body = prose.OneLine(strings.TrimSuffix(n.name, extension)), prose.OneLine(n.description), strings.TrimSpace(n.body)
	n.file = slug(n.name) + extension
	invalid := func(format string, args ...any) error {
		return events.Errorf(events.CodeInvalid, "not saved: "+format, args...)
	}
	switch kind := secretIn(n.name + "\n" + n.description + "\n" + n.body); {
	case kind != "":
		return invalid("the note holds what looks like %s, and memory is no place for secrets. Save where it is kept instead", kind)
	case strings.ContainsAny(n.name, `/\`) || n.file == extension || len(n.file) > maxName:
		return invalid("the name must be a few words, such as feedback_testing, and no path")
	case strings.EqualFold(n.file, indexFile) || n.file == archiveFile:
		return invalid("the name %q belongs to the index; choose another", n.name)
	case n.description == "" || n.body == "":
		return invalid("a note needs a description and content")
	case len(n.description)+len(n.body) > maxBody:
		return invalid("a note may have %d bytes; split this one by topic", maxBody)
	}
	return nil
}

// slug is the form in which names are compared, and given to new files.
func slug(name string) string {
	separates := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) && !strings.ContainsRune("+#-", r) // C, C++ and C# are three topics
	}
	return strings.Join(strings.FieldsFunc(terms.Fold(name), separates), "_")
}

func shorten(text string) string {
	if runes := []rune(text); len(runes) > maxShown {
		return string(runes[:maxShown]) + "…"
	}
	return text
}
