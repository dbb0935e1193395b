package memory

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

type shape struct {
	kind    string
	pattern *regexp.Regexp // with a group, only if that looks like a value
}

var shapes = sync.OnceValue(func() []shape {
	const label = `(?i)(?:pass(?:word|wd|phrase|wort)|senha|contrase[ñn]a|mot de passe|secret|segredo|token|(?:api|access|private)[ _-]?key|chave)`
	return []shape{
		// The kernel puts this in place of the keys that it knows.
		{"a key", regexp.MustCompile(`\[secret\]`)},
		{"a private key", regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY`)},
		{"an API key", regexp.MustCompile(`\b(?:[sr]k_(?:live|test)_\w{16}|gh[pousr]_\w{20}|github_pat_\w{20}|glpat-[\w-]{16}|xox[a-z]-[\w-]{10}|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30}|(?:npm|hf|gsk)_[A-Za-z0-9]{30})`)},
		{"an API key", regexp.MustCompile(`\bsk-([\w-]{20,})`)},
		{"a token", regexp.MustCompile(`\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}`)},
		{"a token", regexp.MustCompile(`(?i)\b(?:bearer|basic) ([\w.~+/=-]{20,})`)},
		{"a webhook's secret address", regexp.MustCompile(`(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/\w+/[\w/-]{16}`)},
		{"a password in an address", regexp.MustCompile(`://[^\s/:@]*:[^\s/@$<{*][^\s/@]*@`)},
		{"a password or key", regexp.MustCompile(label + `(?:_\w+|(?: [\p{L}]+){0,3}?)["'*]*(?:\s*[:=]|\s+(?:is|é|es|est|ist)\s)[\s*]*["'` + "`" + `]?([^\s"'` + "`" + `]{6,})`)},
	}
})

// secretIn names the kind of secret that text seems to hold, or returns "".
func secretIn(text string) string {
	for _, s := range shapes() {
		for _, match := range s.pattern.FindAllStringSubmatch(text, -1) {
			if len(match) == 1 || isValue(match[1]) {
				return s.kind
			}
		}
	}
	return ""
}

// isValue tells a secret from a word, a number, a variable or a path that says where one is.
func isValue(text string) bool {
	text = strings.TrimRight(text, ".,;)")
	if text == "" || strings.ContainsAny(text[:1], "$<{/~.%") || strings.Contains(text, "://") || strings.Contains(text, "(") {
		return false
	}
	if variable := strings.Contains(text, "_") && text == strings.ToUpper(text); variable {
		return false
	}
	return strings.ContainsFunc(text, unicode.IsLetter) && strings.ContainsAny(text, "0123456789!@#%^&")
}
