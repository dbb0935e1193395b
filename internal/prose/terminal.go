package prose

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// Printable spells out whatever a terminal would act on, so that others' text
// stays text. Tabs and line ends remain, the latter as line feeds.
func Printable(text string) string {
	return spellOut(strings.ReplaceAll(text, "\r\n", "\n"), func(r rune) bool {
		return unicode.IsControl(r) && r != '\n' || reorders(r)
	})
}

// Visible is Printable for one line in which nothing may hide: it also spells
// out line ends, and characters that take no room.
func Visible(line string) string {
	return spellOut(line, func(r rune) bool { return !unicode.IsGraphic(r) })
}

// spellOut writes each unsafe character but the tab as ␛ or as <U+202E>.
func spellOut(text string, unsafe func(rune) bool) string {
	var b strings.Builder
	b.Grow(len(text))
	for _, r := range text {
		switch {
		case r == '\t' || !unsafe(r):
			b.WriteRune(r)
		case r < ' ':
			b.WriteRune('␀' + r)
		default:
			fmt.Fprintf(&b, "<%U>", r)
		}
	}
	return b.String()
}

// reorders reports whether r can make a command read otherwise than it runs.
func reorders(r rune) bool { return r >= 0x202a && r <= 0x202e || r >= 0x2066 && r <= 0x2069 }

var escapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|\(B)`)
})

// StripEscapes drops the colours, cursor movements, titles and links from a
// program's output. Other control characters remain.
func StripEscapes(output string) string {
	if !strings.Contains(output, "\x1b") {
		return output
	}
	return escapes().ReplaceAllString(output, "")
}

// PlainLine is OneLine with control characters taken for white space, so that
// the text cannot steer a terminal.
func PlainLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
