package shell

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/verboo-kernel/verboo/internal/prose"
)

// binarySample is how much of binary output is shown.
const binarySample = 200

// readable makes output safe for a model and a screen: valid UTF-8 that cannot
// steer a terminal. Binary data, which would only waste tokens, is cut short.
func readable(output []byte) string {
	plain := strings.ReplaceAll(prose.StripEscapes(string(output)), "\r\n", "\n")
	unreadable := 0
	text := strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return '\n'
		case r == utf8.RuneError || unicode.IsControl(r) && r != '\n' && r != '\t':
			unreadable++
			return utf8.RuneError
		default:
			return r
		}
	}, plain)
	if unreadable > binarySample && unreadable > len(plain)/5 {
		return fmt.Sprintf("%.*s\n[%d bytes of binary data]\n%s", binarySample, text, len(plain), last(text, binarySample))
	}
	return strings.TrimRight(text, "\n")
}

// last returns the whole characters in the last n bytes of text.
func last(text string, n int) string {
	return strings.ToValidUTF8(text[max(0, len(text)-n):], "")
}

// lines joins the parts that are not empty.
func lines(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
}
