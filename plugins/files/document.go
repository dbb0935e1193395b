package files

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/text/encoding"

	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/internal/workfile"
)

// A document is a file's content, with the view of it that the model works on.
// Changes are found in the view and made in the text, so no other byte moves.
type document struct {
	wide encoding.Encoding // nil unless the file is UTF-16
	bom  string
	text string // after the byte order mark; it need not be valid UTF-8
	view string // text, with each CRLF as LF
	crs  []int  // the offsets in view of those LFs
}

func parse(content []byte) (*document, error) {
	d := &document{wide: workfile.UTF16(content)}
	if d.wide != nil {
		decoded, err := d.wide.NewDecoder().Bytes(content)
		if again, _ := d.wide.NewEncoder().Bytes(decoded); err != nil || !bytes.Equal(again, content) {
			return nil, errors.New("the file is damaged UTF-16, and changing it would lose bytes")
		}
		content = decoded
	}
	if d.text = string(content); strings.HasPrefix(d.text, workfile.BOM) {
		d.bom, d.text = workfile.BOM, d.text[len(workfile.BOM):]
	}
	d.view = strings.ReplaceAll(d.text, "\r\n", "\n")
	for at := 0; len(d.crs) < len(d.text)-len(d.view); at += len("\r\n") {
		at += strings.Index(d.text[at:], "\r\n")
		d.crs = append(d.crs, at-len(d.crs))
	}
	return d, nil
}

// accept returns what turns the model's text into the terms of the view. A file
// with no line end yet has no habit to follow, and takes those given.
func (d *document) accept() func(string) string {
	foreign, hasLines := !utf8.ValidString(d.text), strings.Contains(d.text, "\n")
	return func(text string) string {
		if foreign {
			text = byteUnescaper().Replace(text)
		}
		if hasLines {
			text = strings.ReplaceAll(text, "\r\n", "\n")
		}
		return text
	}
}

// apply makes edits to the view, and returns the file's new content. New lines
// end as the line does at which their edit starts.
func (d *document) apply(edits []udiff.Edit) ([]byte, error) {
	out := append(make([]byte, 0, len(d.text)+len(d.bom)), d.bom...)
	done, lineEnd := 0, -1
	for _, e := range edits {
		if lineEnd < e.Start {
			lineEnd = len(d.view)
			if next := strings.IndexByte(d.view[e.Start:], '\n'); next >= 0 {
				lineEnd = e.Start + next
			}
		}
		if strings.Contains(e.New, "\n") && d.isCRLF(lineEnd) {
			e.New = strings.ReplaceAll(e.New, "\n", "\r\n")
		}
		out = append(append(out, d.text[done:d.offset(e.Start)]...), e.New...)
		done = d.offset(e.End)
	}
	out = append(out, d.text[done:]...)
	if d.wide != nil {
		return d.wide.NewEncoder().Bytes(out)
	}
	return out, nil
}

// offset turns an offset in the view into one in the text.
func (d *document) offset(inView int) int {
	before, _ := slices.BinarySearch(d.crs, inView)
	return inView + before
}

// isCRLF tells how the line ends whose LF is at lineEnd. A last line without one
// follows the line before it.
func (d *document) isCRLF(lineEnd int) bool {
	if len(d.crs) > 0 && lineEnd == len(d.view) {
		lineEnd = strings.LastIndexByte(d.view, '\n')
	}
	_, found := slices.BinarySearch(d.crs, lineEnd)
	return found
}

func (d *document) lineAt(offset int) int { return 1 + strings.Count(d.view[:offset], "\n") }

// byteEscape spells a byte that is not UTF-8, which JSON could not carry. Source
// code has its own uses for \xE7, and none for these brackets.
const byteEscape = "‹%02X›"

func escapeBytes(text []byte) []byte { return prose.EscapeBytes(text, byteEscape) }

var byteUnescaper = sync.OnceValue(func() *strings.Replacer {
	var pairs []string
	for b := utf8.RuneSelf; b <= 0xFF; b++ {
		pairs = append(pairs, fmt.Sprintf(byteEscape, b), string([]byte{byte(b)}))
	}
	return strings.NewReplacer(pairs...)
})
