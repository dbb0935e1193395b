// Package credential tells which environment variables hold a secret.
package credential

import (
	"net/url"
	"slices"
	"strings"
)

// Named reports whether a variable's name says that its value is a secret.
func Named(name string) bool {
	words := strings.Split(strings.ToUpper(name), "_")
	if len(words) > 1 && slices.Contains([]string{"KEY", "KEYS", "PAT", "PASS", "PWD", "AUTH", "JWT"}, words[len(words)-1]) {
		return true
	}
	return slices.ContainsFunc(words, func(word string) bool {
		return slices.ContainsFunc([]string{"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "APIKEY"}, func(end string) bool {
			return strings.HasSuffix(strings.TrimSuffix(word, "S"), end)
		})
	})
}

// PasswordIn returns the password of a value that is a URL with one.
func PasswordIn(value string) (password string, has bool) {
	address, err := url.Parse(value)
	if err != nil {
		return "", false
	}
	return address.User.Password()
}
