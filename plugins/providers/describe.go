package providers

import (
	"cmp"
	"path/filepath"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/providers/anthropic"
	"github.com/verboo-kernel/verboo/plugins/providers/chat"
	"github.com/verboo-kernel/verboo/plugins/providers/internal/driver"
	"github.com/verboo-kernel/verboo/plugins/providers/internal/known"
	"github.com/verboo-kernel/verboo/plugins/providers/replay"
	"github.com/verboo-kernel/verboo/plugins/providers/responses"
)

// describe gathers what is known of a model: from the settings, else from its
// server, else from the catalogue.
func (c *Catalog) describe(name string) (*entry, error) {
	p, id, err := c.find(name)
	if err != nil {
		return nil, err
	}
	config := c.settings.Models[name]
	t := p.target(id)
	t.Effort = config.Reasoning
	if config.ContextWindow == 0 {
		if err := p.askServer(&t); err != nil {
			return nil, invalid("%s: %v", name, err)
		}
	}
	t.ContextWindow = cmp.Or(config.ContextWindow, t.ContextWindow, defaultWindow)
	t.MaxOutput = cmp.Or(config.MaxOutput, max(min(cmp.Or(t.MaxOutput, defaultOutput), outputCap, t.ContextWindow/4), 1))
	t.Price = reprice(t.Price, config)

	e := &entry{model: t.Model}
	switch p.kind {
	case typeAnthropic:
		e.open = func() events.Conversation { return anthropic.Open(t) }
	case typeResponses:
		e.open = func() events.Conversation { return responses.Open(t) }
	case typeChat:
		e.open = func() events.Conversation { return chat.Open(t) }
	case typeReplay:
		if !filepath.IsAbs(id) {
			id = filepath.Join(c.cwd, id)
		}
		script, err := replay.Load(id, name)
		if err != nil {
			return nil, invalid("%v", err)
		}
		e.open = func() events.Conversation { return script }
	}
	if open := e.open; p.name == "ollama" {
		e.open = func() events.Conversation {
			return &truncationCheck{Conversation: open(), server: p.server(), model: t.Model}
		}
	}
	return e, nil
}

func (p *provider) target(id string) driver.Target {
	t := driver.Target{BaseURL: p.url, Key: p.key, Vendor: p.name, Model: events.Model{
		Name: p.name + "/" + id, Provider: p.name, ID: id, Attempts: cmp.Or(p.config.Attempts, defaultAttempts),
	}}
	concurrency, stall := defaultConcurrency, defaultStall
	vendors := []string{p.name, "anthropic", "openai", "gemini", "deepseek"} // a gateway serves their models under their ids
	if p.local || p.kind == typeReplay {
		concurrency, stall, vendors, t.Price = localConcurrency, localStall, nil, &events.Price{}
	}
	t.Concurrency, t.StallMs = cmp.Or(p.config.Concurrency, concurrency), cmp.Or(p.config.StallMs, stall.Milliseconds())
	if p.large != "" && !p.moved {
		t.MaxOutput = 2 * defaultOutput // for a model that is newer than the catalogue
	}
	for _, vendor := range vendors {
		if m, ok := known.Lookup(vendor, id); ok {
			t.Vendor, t.Reasons, t.Blind = vendor, m.Reasons, !m.Images
			t.ContextWindow, t.MaxOutput, t.Price = m.ContextWindow, m.MaxOutput, &m.Price
			break
		}
	}
	return t
}

// reprice applies the user's prices. Cached input keeps its ratio to other
// input, or costs as much if that is unknown.
func reprice(listed *events.Price, config events.ModelConfig) *events.Price {
	if config.InputPrice == nil && config.OutputPrice == nil {
		return listed
	}
	price := *cmp.Or(listed, &events.Price{})
	if input := config.InputPrice; input != nil {
		read, write := 1.0, 1.0
		if price.Input > 0 {
			read, write = price.CacheRead/price.Input, price.CacheWrite/price.Input
		}
		price.Input, price.CacheRead, price.CacheWrite = *input, read**input, write**input
	}
	price.Output = *cmp.Or(config.OutputPrice, &price.Output)
	return &price
}
