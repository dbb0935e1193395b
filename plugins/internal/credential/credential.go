// Package credential tells which environment variables and headers hold a secret.
package credential

import (
	"net/url"
	"slices"
	"strings"
)

// Named reports whether a variable's or a header's name says that its value is a secret.
func Named(name string) bool {
	words := strings.Split(strings.ToUpper(strings.ReplaceAll(name, "-", "_")), "_")
	if slices.Contains([]string{"KEY", "KEYS", "PAT", "PASS", "PWD", "AUTH", "AUTHORIZATION", "COOKIE", "JWT"}, words[len(words)-1]) {
		return name != "PWD" // the working folder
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
