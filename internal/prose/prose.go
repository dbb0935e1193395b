// Package prose lays out the text that people and models read.
package prose

import (
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"
)

// Count spells a number with its noun: "1 line", "2 lines".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// OneLine reduces each run of white space to one space, and drops it at the ends.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// PlainLine is OneLine with control characters taken for white space, so that
// the text cannot steer a terminal.
func PlainLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

// Table aligns rows whose cells have tabs between them. No line feed ends it.
func Table(rows []string) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.Join(rows, "\n"))
	_ = table.Flush() // into memory
	return strings.TrimSuffix(text.String(), "\n")
}

// EscapeBytes spells each byte that is not UTF-8, which JSON could not carry,
// in a format of package fmt.
func EscapeBytes(text []byte, format string) []byte {
	if utf8.Valid(text) {
		return text
	}
	var out []byte
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 {
			out = fmt.Appendf(out, format, text[0])
		} else {
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return out
}
