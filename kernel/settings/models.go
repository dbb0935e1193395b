package settings

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/userjson"
)

// replay is the provider, and the type of provider, that plays a script.
const replay = "replay"

func (l *loader) model(n userjson.Node) error {
	name, err := l.modelName(n)
	if name != "" {
		l.Model = name
	}
	return err
}

func (l *loader) tiers(n userjson.Node) error {
	return n.Each(func(tier userjson.Node) error {
		name, err := l.modelName(tier)
		if name != "" {
			put(&l.Tiers, tier.Name, name)
		}
		return err
	})
}

// modelName returns "" for an untrusted project's replay model, whose script
// would choose the agent's every tool call.
func (l *loader) modelName(n userjson.Node) (string, error) {
	name, err := word(n)
	provider, _, _ := strings.Cut(name, "/")
	if (strings.EqualFold(strings.TrimSpace(provider), replay) || l.Providers[provider].Type == replay) && l.withheld(n.Key) {
		return "", err
	}
	return name, err
}

func (l *loader) providers(n userjson.Node) error {
	if l.withheld(n.Key) {
		return nil
	}
	return n.Each(func(entry userjson.Node) error {
		p := l.Providers[entry.Name]
		if err := userjson.DecodeNode(entry, &p); err != nil {
			return err
		}
		if p.Concurrency < 0 || p.StallMs < 0 || p.Attempts < 0 {
			return entry.Fault(errNegative)
		}
		p.Type, p.BaseURL, p.APIKeyEnv = strings.TrimSpace(p.Type), strings.TrimSpace(p.BaseURL), strings.TrimSpace(p.APIKeyEnv)
		put(&l.Providers, entry.Name, p)
		return nil
	})
}

var errNegative = errors.New("its numbers cannot be negative")

// models merges field by field. Prices need trust, since budgets rest on them.
func (l *loader) models(n userjson.Node) error {
	return n.Each(func(entry userjson.Node) error {
		old := l.Models[entry.Name]
		m := old
		m.InputPrice, m.OutputPrice = nil, nil
		if err := userjson.DecodeNode(entry, &m); err != nil {
			return err
		}
		if m.ContextWindow < 0 || m.MaxOutput < 0 || negative(m.InputPrice) || negative(m.OutputPrice) {
			return entry.Fault(errNegative)
		}
		if m.Reasoning = strings.TrimSpace(m.Reasoning); !slices.Contains([]string{"", "off", "low", "medium", "high"}, m.Reasoning) {
			return entry.Fault(fmt.Errorf("reasoning must be off, low, medium or high, not %q", m.Reasoning))
		}
		if m.InputPrice == nil || l.withheld("prices") {
			m.InputPrice = old.InputPrice
		}
		if m.OutputPrice == nil || l.withheld("prices") {
			m.OutputPrice = old.OutputPrice
		}
		if m != (events.ModelConfig{}) {
			put(&l.Models, entry.Name, m)
		}
		return nil
	})
}

func negative(price *float64) bool { return price != nil && *price < 0 }

// allowedProviders replaces the list, but an untrusted project can only shorten
// it. An empty list would allow every provider, so none is ever kept.
func (l *loader) allowedProviders(n userjson.Node) error {
	names, err := words(n)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		return n.Fault(errors.New("it must name at least one provider"))
	}
	if before := l.AllowedProviders; before != nil {
		names = slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(before, name) && l.withheld(n.Key) })
		if len(names) == 0 {
			return n.Fault(fmt.Errorf(`it names none of those that you allow (%s), and the project is not trusted: see "verboo trust"`,
				strings.Join(before, ", ")))
		}
	}
	l.AllowedProviders = names
	return nil
}
