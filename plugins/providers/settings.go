package providers

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/httpurl"
)

// Defaults for what neither the settings nor the catalogue say.
const (
	defaultAttempts    = 6
	defaultConcurrency = 40 // a session's 32 workers, with room for their leader
	localConcurrency   = 2
	defaultStall       = 5 * time.Minute
	localStall         = 15 * time.Minute // reading a long prompt on a CPU is slow and silent
	defaultWindow      = 128_000
	defaultOutput      = 8192
	// outputCap holds even for models that can write more, since providers
	// count the limit against the window and the rate limit.
	outputCap = 32_000
)

// A provider is a preset, or an empty one, with the user's settings applied.
type provider struct {
	preset
	config events.ProviderConfig
	key    string
	ready  bool // has a key, or needs none
	moved  bool // the user gave its address
}

func (c *Catalog) addProvider(p preset, config events.ProviderConfig, getenv func(string) string) error {
	if key := strings.TrimSpace(getenv(p.keyEnv)); key != "" {
		c.secrets[p.keyEnv] = key // a secret even if the settings name another variable
	}
	address := strings.TrimSpace(getenv(p.urlEnv))
	if address != "" && p.name == "ollama" {
		address = ollamaURL(address)
	}
	address = cmp.Or(strings.TrimSpace(config.BaseURL), address)
	p.kind = cmp.Or(strings.TrimSpace(config.Type), p.kind)
	p.url = strings.TrimRight(cmp.Or(address, p.url), "/")
	p.keyEnv = cmp.Or(strings.TrimSpace(config.APIKeyEnv), p.keyEnv)

	switch {
	case p.name == "" || strings.Contains(p.name, "/"):
		return invalid("providers: %q cannot be a name", p.name)
	case !slices.Contains([]string{typeAnthropic, typeResponses, typeChat, typeReplay}, p.kind):
		return invalid(`providers.%s.type must be "anthropic", "openai", "openai-chat" or "replay", not %q`, p.name, p.kind)
	case p.kind != typeReplay && (p.url == "" || config.BaseURL != "" && !httpurl.Valid(p.url)):
		return invalid("providers.%s.baseUrl must be an http:// or https:// address", p.name)
	case strings.ContainsAny(p.keyEnv, "-$= "): // perhaps the key itself, so not repeated
		return invalid("providers.%s.apiKeyEnv must be the name of an environment variable", p.name)
	}
	key := strings.TrimSpace(getenv(p.keyEnv))
	if key != "" {
		c.secrets[p.keyEnv] = key
	}
	// A server that the user points at may need no key, unless they named one.
	keyless := config.APIKeyEnv == "" && (p.local || p.keyEnv == "" || address != "")
	c.providers[p.name] = &provider{p, config, key, key != "" || keyless, address != ""}
	return nil
}

func (c *Catalog) checkSettings() error {
	for _, name := range slices.Sorted(maps.Keys(c.settings.Models)) {
		m := c.settings.Models[name]
		switch {
		case !strings.Contains(name, "/"):
			return invalid("models: %q must be written as provider/model", name)
		case m.ContextWindow > 0 && m.MaxOutput >= m.ContextWindow:
			return invalid("models.%s: maxOutput must be less than contextWindow", name)
		}
	}
	for tier := range c.settings.Tiers {
		if !isTier(tier) {
			return invalid(`tiers: %q is unknown; there are "fast" and "good"`, tier)
		}
	}
	return nil
}

func isTier(name string) bool { return name == "fast" || name == "good" }

func invalid(format string, args ...any) error {
	return events.Errorf(events.CodeInvalid, format, args...)
}
