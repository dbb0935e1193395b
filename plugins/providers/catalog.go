// Package providers turns a model's name into a conversation with it. The wire
// protocols are in its sub-packages.
package providers

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/httpurl"
	"github.com/verboo-kernel/verboo/plugins/providers/internal/known"
)

const gettingStarted = `no model is set up. Do one of these:
  set ANTHROPIC_API_KEY or OPENAI_API_KEY (or OPENROUTER_, GEMINI_, DEEPSEEK_ or GROQ_API_KEY)
  or start Ollama with a model that can call tools: ollama pull qwen3-coder`

// A Catalog knows the providers that are set up. It is safe for concurrent use.
type Catalog struct {
	settings  events.ModelSettings
	cwd       string
	providers map[string]*provider
	secrets   map[string]string

	mu       sync.Mutex
	resolved map[string]*entry
}

// An entry is a resolved model.
type entry struct {
	model events.Model
	open  func() events.Conversation
}

// New checks the settings and reads every key, so getenv is not used later.
// Replay files are found from cwd.
func New(settings events.ModelSettings, getenv func(string) string, cwd string) (*Catalog, error) {
	c := &Catalog{
		settings: settings, cwd: cwd,
		providers: map[string]*provider{}, secrets: map[string]string{}, resolved: map[string]*entry{},
	}
	all := slices.Clone(presets[:])
	for _, name := range slices.Sorted(maps.Keys(settings.Providers)) {
		if !slices.ContainsFunc(all, func(p preset) bool { return p.name == name }) {
			all = append(all, preset{name: name})
		}
	}
	for _, p := range all {
		if err := c.addProvider(p, settings.Providers[p.name], getenv); err != nil {
			return nil, err
		}
	}
	if err := c.checkSettings(); err != nil {
		return nil, err
	}
	return c, nil
}

// Secrets returns every provider key that is set, by the name of its variable.
func (c *Catalog) Secrets() map[string]string { return maps.Clone(c.secrets) }

// Resolve finds a model by provider/id, alias or tier; "" is the default model.
// One that cannot be used is an *events.Error with CodeInvalid. The first call
// for a local model asks its server.
func (c *Catalog) Resolve(name string) (events.Model, error) {
	if name = cmp.Or(strings.TrimSpace(name), strings.TrimSpace(c.settings.Model)); isTier(name) {
		return c.Tier(name, "")
	}
	return c.model(name)
}

// Tier finds the "fast" or the "good" model for a session.
func (c *Catalog) Tier(name, sessionModel string) (events.Model, error) {
	if !isTier(name) {
		return events.Model{}, invalid(`the tier %q is unknown; there are "fast" and "good"`, name)
	}
	if chosen := strings.TrimSpace(c.settings.Tiers[name]); chosen != "" {
		return c.model(chosen)
	}
	if fallback := strings.TrimSpace(c.settings.Model); sessionModel == "" && !isTier(fallback) {
		sessionModel = fallback
	}
	session, err := c.model(sessionModel)
	if err != nil {
		return session, err
	}
	// A preset that was pointed at another server may lack its usual models.
	p := c.providers[session.Provider]
	if _, usual := known.Lookup(p.name, session.ID); !usual && p.moved || p.large == "" {
		return session, nil
	}
	if name == "fast" {
		return c.model(p.name + "/" + p.small)
	}
	return c.model(p.name + "/" + p.large)
}

// Open starts a conversation with a model. It does not touch the network.
func (c *Catalog) Open(model events.Model) events.Conversation {
	e, err := c.entry(model.Name)
	if err != nil {
		return unusable{err}
	}
	return e.open()
}

type unusable struct{ err error }

func (u unusable) Send(context.Context, events.Prompt, func(events.Delta)) (events.Completion, error) {
	return events.Completion{}, u.err
}

func (c *Catalog) model(name string) (events.Model, error) {
	e, err := c.entry(name)
	if err != nil {
		return events.Model{}, err
	}
	return e.model, nil
}

// entry holds no lock while it asks a server, so a slow one delays nobody else.
func (c *Catalog) entry(name string) (e *entry, err error) {
	name = expand(name)
	c.mu.Lock()
	e = c.resolved[name]
	c.mu.Unlock()
	if e != nil {
		return e, nil
	}
	if name == "" {
		e, err = c.defaultEntry()
	} else {
		e, err = c.describe(name)
	}
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.resolved[name] = e
	return e, nil
}

func (c *Catalog) defaultEntry() (*entry, error) {
	for _, p := range presets {
		if p.large != "" && c.providers[p.name].key != "" && c.allowed(p.name) {
			return c.entry(p.name + "/" + p.large)
		}
	}
	if c.allowed("ollama") {
		if id := ollamaDefault(c.providers["ollama"].server()); id != "" {
			return c.entry("ollama/" + id)
		}
	}
	if len(c.settings.AllowedProviders) > 0 {
		return nil, invalid("no model is set up: name one of %s with --model or the model setting", strings.Join(c.settings.AllowedProviders, ", "))
	}
	return nil, invalid(gettingStarted)
}

func (c *Catalog) allowed(provider string) bool {
	return len(c.settings.AllowedProviders) == 0 || slices.Contains(c.settings.AllowedProviders, provider)
}

// find returns the provider of a model, if it may and can be used, and the model's id.
func (c *Catalog) find(name string) (*provider, string, error) {
	providerName, id, _ := strings.Cut(name, "/")
	p := c.providers[providerName]
	switch {
	case id == "":
		return nil, "", invalid("the model %q is unknown: write provider/model, or sonnet, opus, haiku or fable", name)
	case p == nil:
		return nil, "", invalid("%s: the provider %q is not set up; there are %s", name, providerName, strings.Join(slices.Sorted(maps.Keys(c.providers)), ", "))
	case !c.allowed(p.name):
		return nil, "", invalid("%s: the provider %q is not in allowedProviders", name, p.name)
	case !p.ready:
		return nil, "", invalid("%s: the provider %q is not set up: set %s", name, p.name, p.keyEnv)
	case p.kind != typeReplay && !httpurl.Valid(p.url):
		return nil, "", invalid("%s: %s must be an http:// or https:// address", name, p.urlEnv)
	case strings.ContainsFunc(p.key, func(r rune) bool { return r < ' ' || r > '~' }):
		return nil, "", invalid("%s: %s holds a character that no key has", name, p.keyEnv)
	}
	return p, id, nil
}
