package permission

import (
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/rules/permission/shell"
)

// A wildcard is a pattern for a text: bytes, and the two marks below.
type wildcard []int16

const (
	anyText int16 = -1 - iota
	anyByte
)

// escapable are the characters that a backslash makes plain in a rule.
const escapable = `\*()`

// newWildcard reads a pattern in which "*" is any text. In aru's, "?" is any one byte.
func newWildcard(pattern string, aru bool) wildcard {
	w := make(wildcard, 0, len(pattern))
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\' && i+1 < len(pattern) && strings.IndexByte(escapable, pattern[i+1]) >= 0:
			i++
			w = append(w, int16(pattern[i]))
		case c == '*':
			w = append(w, anyText)
		case c == '?' && aru:
			w = append(w, anyByte)
		default:
			w = append(w, int16(c))
		}
	}
	return w
}

// escape puts a backslash before each of the special characters.
func escape(text, special string) string {
	var b strings.Builder
	for i := range len(text) {
		if strings.IndexByte(special, text[i]) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(text[i])
	}
	return b.String()
}

func (w wildcard) exact() bool { return !slices.Contains(w, anyText) }

func (w wildcard) matches(text string) bool {
	at, star, resume := 0, -1, 0
	for i := 0; i < len(text); {
		switch {
		case at < len(w) && w[at] == anyText:
			star, resume = at, i
			at++
		case at < len(w) && (w[at] == anyByte || w[at] == int16(text[i])):
			at++
			i++
		case star >= 0:
			resume++
			at, i = star+1, resume
		default:
			return false
		}
	}
	return !slices.ContainsFunc(w[at:], func(c int16) bool { return c != anyText })
}

// mayMatch reports whether the unknown parts of text could make it match.
func (w wildcard) mayMatch(text string) bool {
	if !strings.Contains(text, shell.Unknown) {
		return w.matches(text)
	}
	// reached[n] is set if the text so far can take the first n of the pattern.
	reached := make([]bool, len(w)+1)
	reached[0] = true
	skipStars := func(unknown bool) {
		for n, c := range w {
			reached[n+1] = reached[n+1] || reached[n] && (unknown || c == anyText)
		}
	}
	for i := range len(text) {
		unknown := text[i] == shell.Unknown[0]
		skipStars(unknown)
		if unknown {
			continue
		}
		for n := len(w); n >= 0; n-- {
			stays := n < len(w) && w[n] == anyText && reached[n]
			reached[n] = stays || n > 0 && reached[n-1] && (w[n-1] == anyByte || w[n-1] == int16(text[i]))
		}
	}
	skipStars(false)
	return reached[len(w)]
}

// anyCommand reports whether test holds for w and one of the commands. A pattern
// that ends in " *" is also tried without that, so that "ls *" matches "ls".
func (w wildcard) anyCommand(test func(wildcard, string) bool, commands []string) bool {
	stem := len(w) - 2
	optional := stem > 0 && w[stem] == ' ' && w[stem+1] == anyText
	return slices.ContainsFunc(commands, func(command string) bool {
		return test(w, command) || optional && test(w[:stem], command)
	})
}
