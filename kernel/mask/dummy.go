package mask

import (
	"slices"
	"strings"
)

const shortestSecret = 10

var dummyWords = []string{
	"any", "anything", "api", "dummy", "empty", "fake", "here", "ignored", "key", "lm", "local", "needed", "no", "none", "not",
	"ollama", "placeholder", "required", "sk", "studio", "token", "unused", "used", "your",
}

// isDummy reports whether a value is what people give a server that needs no
// key, such as "ollama" or "not-needed". Masking it would garble ordinary text.
// A long value must be made of known words alone, so that a passphrase is masked.
func isDummy(value string) bool {
	if len(value) < shortestSecret {
		return true
	}
	words := strings.FieldsFunc(strings.ToLower(value), func(r rune) bool { return strings.ContainsRune("-_ <>", r) })
	return !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(dummyWords, word) })
}
