package mcp

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/plugins/internal/credential"
)

// An expander fills in ${NAME} and ${NAME:-default}. Any other "$" is text.
type expander struct {
	setup   events.Setup
	unset   []string
	secrets []string // variables whose values must be masked
}

// resolve returns the config as it is used, and the variables in it that hold secrets.
func (c config) resolve(setup events.Setup) (config, []string, error) {
	x := expander{setup: setup}
	c.Command, c.URL = pathname.Expand(setup.UserHome, x.trimmed(c.Command)), x.trimmed(c.URL)
	c.Cwd = pathname.Absolute(setup.UserHome, setup.Root, x.trimmed(c.Cwd))
	c.Args, c.Env, c.Headers = slices.Clone(c.Args), maps.Clone(c.Env), maps.Clone(c.Headers)
	for i, arg := range c.Args {
		c.Args[i] = x.expand("", arg)
	}
	for _, values := range []map[string]string{c.Env, c.Headers} {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			values[key] = x.expand(key, values[key])
		}
	}
	if x.unset != nil {
		return c, x.secrets, fmt.Errorf("the variable %s is not set", x.unset[0])
	}
	return c, x.secrets, c.check()
}

// secrets returns the values of a resolved config that must be masked, since
// they may be written in the file and come from no variable.
func (c config) secrets(home string) (values []string) {
	add := func(key, value string) {
		if !isSecret(key, "", value) {
			return
		}
		if _, err := os.Stat(pathname.Absolute(home, c.Cwd, value)); err != nil { // a path only says where a secret is
			values = append(values, value)
		}
	}
	add("", c.URL)
	for _, arg := range c.Args {
		add("", arg)
	}
	for key, value := range c.Env {
		add(key, value)
	}
	for key, value := range c.Headers {
		if _, token, hasScheme := strings.Cut(value, " "); hasScheme && strings.EqualFold(key, "Authorization") {
			value = token
		}
		add(key, value)
	}
	return values
}

func (x *expander) trimmed(text string) string { return strings.TrimSpace(x.expand("", text)) }

// expand fills in text, which is the value of key if it is a variable or a header.
func (x *expander) expand(key, text string) string {
	before, rest, opened := strings.Cut(text, "${")
	reference, after, closed := strings.Cut(rest, "}")
	if !opened || !closed {
		return text
	}
	name, fallback, hasFallback := strings.Cut(reference, ":-")
	name = strings.TrimPrefix(name, "env:")
	value, set := x.lookUp(name)
	if !set && !hasFallback {
		x.unset = append(x.unset, name)
	}
	if isSecret(key, name, value) {
		x.secrets = append(x.secrets, name)
	}
	return before + cmp.Or(value, fallback) + x.expand(key, after)
}

// lookUp also knows the names that other programs' files use for the two folders.
func (x *expander) lookUp(name string) (value string, set bool) {
	switch name {
	case "CLAUDE_PROJECT_DIR", "workspaceFolder":
		return x.setup.Root, true
	case "userHome":
		return x.setup.UserHome, true
	}
	if value, set = x.setup.Secrets[name]; set {
		return value, true
	}
	return os.LookupEnv(name)
}

// isSecret reports whether the value of the variable name, used under key, must
// be masked. A path that exists, such as HOME's, only says where a secret is,
// and masking it would garble every result that names a file below it.
func isSecret(key, name, value string) bool {
	if _, err := os.Stat(value); err == nil && filepath.IsAbs(value) {
		return false
	}
	_, hasPassword := credential.PasswordIn(value)
	return hasPassword || credential.Named(name) || credential.Named(key)
}
