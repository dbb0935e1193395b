package hooks

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/userjson"
	"github.com/verboo-kernel/verboo/rules/permission"
)

const (
	commandType    = "command"
	defaultTimeout = 600 // seconds
	// longestTimeout keeps a time-out that was meant as "never" from overflowing.
	longestTimeout = 7 * 24 * 3600
)

// A hook is one handler in the settings.
type hook struct {
	Type          string   `json:"type"`
	Command       string   `json:"command"`
	Args          []string `json:"args"` // with them, even none, no shell is used
	Timeout       float64  `json:"timeout"`
	If            string   `json:"if"`
	Async         bool     `json:"async"`
	StatusMessage string   `json:"statusMessage"`

	matcher matcher
	place   string // file and line
}

// String says where the hook is, since its command may be long or hold a secret.
func (h *hook) String() string { return "at " + h.place }

func (h *hook) timeout() time.Duration {
	return time.Duration(min(cmp.Or(h.Timeout, defaultTimeout), longestTimeout) * float64(time.Second))
}

func (h *hook) repeats(other *hook) bool {
	return h.Command == other.Command && slices.Equal(h.Args, other.Args) && h.Async == other.Async
}

// A config is the hooks of all settings files, which add up.
type config struct {
	hooks       map[string][]*hook // by event
	unsupported []string
	async       bool
}

func readConfig(files []events.Setting) (*config, error) {
	c := &config{hooks: map[string][]*hook{}}
	for _, file := range files {
		root := userjson.Node{Setting: file, Key: hooksKey}
		if err := root.Each(c.readEvent); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *config) readEvent(event userjson.Node) error {
	if _, ok := points()[event.Name]; !ok {
		c.passOver(event.Name)
		return nil
	}
	return event.EachItem(c.readGroup)
}

func (c *config) passOver(what string) {
	if !slices.Contains(c.unsupported, what) {
		c.unsupported = append(c.unsupported, what)
	}
}

func (c *config) readGroup(group userjson.Node) error {
	var m matcher
	var handlers *userjson.Node
	err := group.Each(func(n userjson.Node) (err error) {
		switch n.Name {
		case "hooks":
			handlers = &n
		case "matcher":
			var text string
			if err := userjson.DecodeNode(n, &text); err != nil {
				return err
			}
			if m, err = parseMatcher(text); err != nil {
				return n.Fault(err)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if handlers == nil {
		return group.Fault(errors.New(`each entry needs a list of "hooks"`))
	}
	return handlers.EachItem(func(n userjson.Node) error { return c.readHook(group.Name, m, n) })
}

func (c *config) readHook(event string, m matcher, n userjson.Node) error {
	h := &hook{matcher: m, place: userjson.Place(n.Setting, 0)}
	if err := userjson.DecodeForeign(n.Setting, h); err != nil {
		return err
	}
	h.Type, h.If = cmp.Or(strings.TrimSpace(h.Type), commandType), strings.TrimSpace(h.If)
	switch {
	case h.Type != commandType:
		c.passOver(event + " of type " + h.Type)
		return nil
	case strings.TrimSpace(h.Command) == "":
		return n.Fault(errors.New(`a hook needs a "command"`))
	case h.Timeout < 0:
		return n.Fault(errors.New(`"timeout" must be a positive number of seconds`))
	case h.If != "":
		if err := permission.CheckRule(h.If); err != nil {
			return n.Fault(err)
		}
	}
	c.hooks[event], c.async = append(c.hooks[event], h), c.async || h.Async
	return nil
}
