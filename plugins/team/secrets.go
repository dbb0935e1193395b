package team

import (
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/plugins/internal/credential"
)

// shortestSecret spares values such as "postgres", which are words of ordinary text too.
const shortestSecret = 10

// credentialsIn returns what a command may print, and a chat must not show.
func credentialsIn(env []string) (secrets []string) {
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		if password, has := credential.PasswordIn(value); has {
			secrets = append(secrets, value, password)
		} else if credential.Named(name) {
			secrets = append(secrets, strings.TrimSpace(value))
		}
	}
	return slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < shortestSecret })
}

// mask hides the secrets that the kernel does not know.
func (r *roster) mask(text string) string {
	longestFirst := slices.SortedFunc(slices.Values(r.secrets), func(a, b string) int { return len(b) - len(a) })
	for _, secret := range longestFirst {
		text = strings.ReplaceAll(text, secret, "[secret]")
	}
	return text
}
