// Package clip shortens text without splitting a character.
package clip

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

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
	return text[:boundary(text, limit)] + "…"
}

// Middle keeps about limit bytes from the start and the end, and says how much
// it left out between them.
func Middle(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	head, tail := boundary(text, limit/2), boundary(text, len(text)-limit/2)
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

func boundary(text string, i int) int {
	for i > 0 && i < len(text) && !utf8.RuneStart(text[i]) {
		i--
	}
	return i
}
