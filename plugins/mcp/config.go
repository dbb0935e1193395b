package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/httpurl"
	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/internal/userjson"
)

const (
	settingsKey = "mcpServers"
	projectFile = ".mcp.json"
	configFlag  = "mcp-config"
)

// Transports.
const (
	stdio      = "stdio"
	streamable = "http"
	sse        = "sse"
)

// A config is one server's entry, in the format of .mcp.json.
type config struct {
	Type      string            `json:"type,omitempty"`
	Command   string            `json:"command,omitempty"`
	Args      []string          `json:"args,omitempty"`
	Env       map[string]string `json:"env,omitempty"`
	Cwd       string            `json:"cwd,omitempty"`
	URL       string            `json:"url,omitempty"`
	Headers   map[string]string `json:"headers,omitempty"`
	TimeoutMs int64             `json:"timeoutMs,omitzero"`
	Disabled  bool              `json:"disabled,omitzero"`
}

// An entry is a config and where it was written.
type entry struct {
	config
	name, file, place string
}

// readEntries returns the servers by name. An entry replaces a weaker one whole,
// so that one file's headers never go to another file's address.
func readEntries(setup events.Setup) ([]entry, error) {
	entries := map[string]entry{}
	add := func(servers userjson.Node, decode func(userjson.Node, *config) error) error {
		return servers.Each(func(n userjson.Node) error {
			e := entry{name: n.Name, file: n.File, place: userjson.Place(n.Setting, 0)}
			err := decode(n, &e.config)
			entries[e.name] = e
			return err
		})
	}
	for _, s := range setup.Settings[settingsKey] {
		if err := add(userjson.Node{Setting: s, Key: settingsKey}, userjson.DecodeNode); err != nil {
			return nil, err
		}
	}
	// Other programs read these files too, and have keys of their own.
	addFile := func(path string) error {
		file, err := userjson.Read(path)
		if err != nil {
			return err
		}
		return userjson.Root(file).Each(func(n userjson.Node) error {
			if n.Name != settingsKey && n.Name != "servers" {
				return nil
			}
			return add(n, func(n userjson.Node, c *config) error { return userjson.DecodeForeign(n.Setting, c) })
		})
	}
	if setup.Trusted {
		if err := addFile(filepath.Join(setup.Root, projectFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	if path := setup.Flags[configFlag]; path != "" {
		if err := addFile(from(setup.Cwd, path)); err != nil {
			return nil, fmt.Errorf("--%s: %w", configFlag, err)
		}
	}
	return slices.SortedFunc(maps.Values(entries), func(a, b entry) int { return cmp.Compare(a.name, b.name) }), nil
}

func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// transport names the config's transport, which need not be written.
func (c config) transport() string {
	switch kind := strings.ToLower(strings.TrimSpace(c.Type)); {
	case kind == "streamable-http", kind == "streamablehttp", kind == "" && c.URL != "":
		return streamable
	default:
		return cmp.Or(kind, stdio)
	}
}

func (c config) check() error {
	switch c.transport() {
	case stdio:
		if c.Command == "" {
			return errors.New(`it needs a "command" or a "url"`)
		}
	case streamable, sse:
		if !httpurl.Valid(c.URL) {
			return errors.New(`its "url" must start with http:// or https://`)
		}
	default:
		return fmt.Errorf("its type %q is none of stdio, http and sse", c.Type)
	}
	if c.TimeoutMs < 0 {
		return errors.New(`its "timeoutMs" cannot be negative`)
	}
	return nil
}

// An expander fills in ${NAME} and ${NAME:-default}. Any other "$" is text.
type expander struct {
	setup   events.Setup
	unset   []string
	secrets []string // variables whose values must be masked
}

// resolve returns the config as it is used, and the variables in it that hold secrets.
func (c config) resolve(setup events.Setup) (config, []string, error) {
	x := expander{setup: setup}
	c.Command, c.URL = x.path(c.Command), strings.TrimSpace(x.expand("", c.URL))
	c.Cwd = from(setup.Root, x.path(c.Cwd))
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

func (x *expander) path(text string) string {
	return pathname.Expand(x.setup.UserHome, strings.TrimSpace(x.expand("", text)))
}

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
	if soundsSecret(name) || soundsSecret(key) {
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

// soundsSecret tells API_TOKEN from HOME, whose value must stay readable.
func soundsSecret(name string) bool {
	words := strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return r == '_' || r == '-' })
	return len(words) > 0 && slices.Contains(
		[]string{"KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PAT", "AUTH", "AUTHORIZATION", "COOKIE"}, words[len(words)-1])
}
