// Package frontmatter reads Markdown files that start with YAML between two
// "---" lines: agents, skills, commands and memories.
//
// Many real files are not valid YAML, mostly through a description that holds
// ": " or <example> blocks. So each top-level field is read on its own: one
// that is not YAML is still text, and cannot damage its neighbours.
package frontmatter

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/verboo-kernel/verboo/internal/usertext"
)

const fence = "---"

// ErrUnclosed is returned for frontmatter that starts and never ends.
var ErrUnclosed = errors.New(`the frontmatter has no closing "---"`)

// A Document is a file's fields, in order, and what follows them.
type Document struct {
	Fields []Field
	Body   string // without surrounding white space

	bodyLine int
}

// Read parses a file in any encoding that usertext knows. Errors name the file.
func Read(path string) (Document, error) {
	text, err := usertext.ReadRaw(path)
	if err == nil {
		err = usertext.Check(path, text)
	}
	if err != nil {
		return Document{}, err
	}
	doc, err := Parse(text)
	if err != nil {
		return doc, fmt.Errorf("%s:1: %w", path, err)
	}
	return doc, nil
}

// Parse reads text with LF line ends. Without frontmatter, all of it is body.
func Parse(text string) (Document, error) {
	rest := strings.TrimLeftFunc(text, unicode.IsSpace)
	number := strings.Count(text[:len(text)-len(rest)], "\n") + 1
	first, rest, _ := strings.Cut(rest, "\n")
	if !isFence(first) {
		return Document{Body: strings.TrimSpace(text), bodyLine: number}, nil
	}
	var lines []string
	for rest != "" {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		if isFence(line) {
			body := strings.TrimLeftFunc(rest, unicode.IsSpace)
			bodyLine := strings.Count(text[:len(text)-len(body)], "\n") + 1
			return Document{Fields: split(dedent(lines), number+1), Body: strings.TrimSpace(body), bodyLine: bodyLine}, nil
		}
		lines = append(lines, line)
	}
	return Document{}, ErrUnclosed
}

// Get returns the last field that has one of the keys.
func (d Document) Get(keys ...string) (Field, bool) {
	for _, f := range slices.Backward(d.Fields) {
		if f.Is(keys...) {
			return f, true
		}
	}
	return Field{}, false
}

// Text is the text of the field that Get finds, or "".
func (d Document) Text(keys ...string) string {
	f, _ := d.Get(keys...)
	return f.Text()
}

// Stray returns the line at which the body holds what was meant as a field with
// one of the keys, or 0. Either the frontmatter is not at the top, so that there
// is none, or a "---" inside it ended it early. A reader of restrictions must not
// pass over such a line.
func (d Document) Stray(keys ...string) int {
	if d.Fields != nil && !strings.Contains(d.Body, fence) {
		return 0
	}
	number, found := d.bodyLine, 0
	for line := range strings.Lines(d.Body) {
		key, _, ok := cutKey(strings.TrimLeft(line, " \t"))
		switch {
		case ok && found == 0 && unicode.IsLower(rune(key[0])) && (Field{Key: key}).Is(keys...): // "Tools:" starts a sentence
			found = number
		case d.Fields == nil:
		case isFence(line):
			return found
		case strings.HasPrefix(line, "```"), strings.HasPrefix(line, "# "): // the prompt has begun
			return 0
		case strings.TrimSpace(line) == "":
			found = 0
		}
		number++
	}
	if d.Fields != nil {
		return 0
	}
	return found
}

func isFence(line string) bool { return strings.TrimRightFunc(line, unicode.IsSpace) == fence }

// dedent turns indenting tabs, which YAML forbids, into spaces, and removes the
// first field's indentation from every line.
func dedent(lines []string) []string {
	margin := -1
	for i, line := range lines {
		text := strings.TrimLeftFunc(line, unicode.IsSpace)
		lead := line[:len(line)-len(text)]
		width := len([]rune(lead)) + strings.Count(lead, "\t")
		if margin < 0 && text != "" && text[0] != '#' {
			margin = width
		}
		lines[i] = strings.Repeat(" ", max(width-max(margin, 0), 0)) + text
	}
	return lines
}

// split cuts lines into fields. The dialogue in an <example> looks like fields
// ("user: ...") and is not.
func split(lines []string, firstNumber int) []Field {
	lastClose := -1
	for i, line := range lines {
		if strings.Contains(line, "</example>") {
			lastClose = i
		}
	}
	var fields []Field
	inExample := false
	for i, line := range lines {
		if key, value, ok := cutKey(line); ok && (!inExample || i > lastClose) {
			fields = append(fields, Field{Key: key, Line: firstNumber + i, lines: []string{value}})
		} else if len(fields) > 0 {
			last := &fields[len(fields)-1]
			last.lines = append(last.lines, line)
		} else if text := strings.TrimSpace(line); text != "" && text[0] != '#' {
			fields = append(fields, Field{Line: firstNumber + i, lines: []string{line}})
		}
		if open, closed := strings.LastIndex(line, "<example>"), strings.LastIndex(line, "</example>"); open != closed {
			inExample = open > closed
		}
	}
	for i := range fields {
		fields[i].parse()
	}
	return fields
}

func cutKey(line string) (key, value string, ok bool) {
	key, value, ok = strings.Cut(line, ":")
	key = strings.Trim(strings.TrimRight(key, " \t"), `"'`)
	foreign := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' }
	ok = ok && key != "" && key[0] != '-' && !strings.ContainsFunc(key, foreign) && !strings.HasPrefix(value, "//")
	return key, strings.TrimSpace(value), ok
}
