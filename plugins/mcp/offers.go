package mcp

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	defaultTimeoutMs = 10 * 60 * 1000
	maxName          = 64
	// maxProse bounds a description, and a server's instructions.
	maxProse = 4 << 10
)

// offer adds the server's tools, prompts and resources.
func (s *server) offer(offers *sdk.Offers, names namer) {
	s.mu.Lock()
	catalog := s.catalog
	s.mu.Unlock()
	timeoutMs := cmp.Or(s.TimeoutMs, defaultTimeoutMs)
	// In order of name, so that a name's owner does not depend on the server's order.
	for _, t := range slices.SortedFunc(slices.Values(catalog.Tools), func(a, b *mcp.Tool) int { return cmp.Compare(a.Name, b.Name) }) {
		tool := sdk.Tool{
			Name: names.take("tool", s.name, t.Name), Description: clip.Middle(cmp.Or(t.Description, t.Title, t.Name), maxProse),
			TimeoutMs: timeoutMs, Run: sdk.Handler{Schema: schemaOf(t), Handle: s.tool(t.Name)},
		}
		if t.Annotations != nil && t.Annotations.ReadOnlyHint {
			tool.Touches.Effect = events.EffectReads
		}
		offers.Tools = append(offers.Tools, tool)
	}
	if catalog.Resources {
		offers.Tools = append(offers.Tools, sdk.Tool{
			Name:        names.take("tool", s.name, "resources"),
			Description: "Read a resource of the MCP server " + s.name + ". Without a uri, list them.",
			Touches:     events.Touches{Effect: events.EffectReads}, TimeoutMs: timeoutMs,
			Run: sdk.Typed(`{"type":"object","properties":{"uri":{"type":"string"}}}`, s.resources),
		})
	}
	for _, p := range catalog.Prompts {
		offers.Commands = append(offers.Commands, sdk.Command{
			Command: events.Command{Name: names.take("command", s.name, p.Name), Description: clip.Line(p.Description, 200), Hint: hint(p), Slash: true},
			Run:     s.prompt(p),
		})
	}
	if text := strings.TrimSpace(catalog.Instructions); text != "" {
		offers.Contexts = append(offers.Contexts, sdk.Context{Context: events.Context{
			Name: s.name, Text: "The MCP server " + s.name + " says this of its tools:\n\n" + clip.Middle(text, maxProse),
		}})
	}
}

// A namer makes names that every provider accepts, each once.
type namer map[string]bool

func (taken namer) take(kind, server, item string) string {
	wanted := "mcp__" + server + "__" + item
	name := strings.Map(func(r rune) rune {
		if events.IsName(string(r)) {
			return r
		}
		return '_'
	}, wanted)
	if len(name) > maxName || taken[kind+name] {
		name = fmt.Sprintf("%.*s_%.3x", maxName-7, name, sha256.Sum256([]byte(wanted)))
	}
	taken[kind+name] = true
	return name
}

// schemaOf mends what would make a provider refuse every request of the session.
func schemaOf(t *mcp.Tool) json.RawMessage {
	var schema map[string]json.RawMessage
	if wire.Unmarshal(sdk.JSON(t.InputSchema), &schema) != nil || schema == nil {
		schema = map[string]json.RawMessage{}
	}
	schema["type"] = json.RawMessage(`"object"`)
	if properties := schema["properties"]; len(properties) == 0 || properties[0] != '{' {
		schema["properties"] = json.RawMessage(`{}`)
	}
	if string(schema["required"]) == "null" {
		delete(schema, "required")
	}
	for _, keyword := range []string{"$schema", "anyOf", "oneOf", "allOf"} { // the server checks these itself
		if branches := schema[keyword]; keyword != "$schema" && branches != nil {
			schema["description"] = sdk.JSON("The arguments must match " + keyword + ": " + string(branches))
		}
		delete(schema, keyword)
	}
	return sdk.JSON(schema)
}
