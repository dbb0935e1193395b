// Package clip shortens text without splitting a character.
package clip

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Cut keeps at most the first limit bytes.
func Cut[Text string | []byte](text Text, limit int) Text {
	if len(text) <= limit {
		return text
	}
	end := limit
	for end > 0 && limit-end < utf8.UTFMax-1 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

// Page keeps at most limit bytes from offset on. If more follow, its last line
// tells a model the offset to go on with.
func Page(text string, offset, limit int) (page string, more bool) {
	page = Cut(text[min(offset, len(text)):], limit)
	if end := offset + len(page); end < len(text) {
		return fmt.Sprintf("%s\n[%d more bytes: go on with offset %d]", page, len(text)-end, end), true
	}
	return page, false
}

// Line returns the first line that is not blank, cut to about limit bytes.
func Line(text string, limit int) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return Head(strings.TrimSpace(line), limit)
}

// Head keeps the first limit bytes, and marks a cut with an ellipsis.
func Head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return Cut(text, limit) + "…"
}

// Middle keeps about limit bytes from the start and the end, and says how much
// it left out between them.
func Middle(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	head, tail := len(Cut(text, limit/2)), len(Cut(text, len(text)-limit/2))
	return fmt.Sprintf("%s\n[… %d bytes left out …]\n%s", text[:head], tail-head, text[tail:])
}

// Ends keeps about limit bytes: the start, which names an error, and more of the
// end, where a command says what went wrong. It adds no line.
func Ends(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	head := limit / 4
	return strings.ToValidUTF8(text[:head], "") + " […] " + strings.ToValidUTF8(text[len(text)-limit+head:], "")
}
