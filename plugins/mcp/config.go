package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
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
		if err := addFile(pathname.Absolute(setup.UserHome, setup.Cwd, path)); err != nil {
			return nil, fmt.Errorf("--%s: %w", configFlag, err)
		}
	}
	return slices.SortedFunc(maps.Values(entries), func(a, b entry) int { return cmp.Compare(a.name, b.name) }), nil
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
