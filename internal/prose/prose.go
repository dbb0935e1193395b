// Package prose lays out the text that people and models read.
package prose

import (
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf8"
)

// Count spells a number with its noun: "1 line", "2 lines".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Tokens abbreviates a number of tokens: "950", "24.8k", "1M". One below zero is "0".
func Tokens(n int) string {
	tenths := func(n float64) string { return strings.TrimSuffix(fmt.Sprintf("%.1f", n), ".0") }
	switch {
	case n < 1000:
		return strconv.Itoa(max(n, 0))
	case n < 999_950:
		return tenths(float64(n)/1e3) + "k"
	}
	return tenths(float64(n)/1e6) + "M"
}

// OneLine reduces each run of white space to one space, and drops it at the ends.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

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
