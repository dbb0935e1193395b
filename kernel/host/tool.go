package host

import (
	"context"
	"encoding/json"
	"maps"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
)

// A Tool is a plugin's tool.
type Tool struct {
	events.Tool
	plugin *plugin
	schema func() (*jsonschema.Resolved, error)
}

func newTool(p *plugin, t events.Tool) *Tool {
	return &Tool{t, p, sync.OnceValues(func() (*jsonschema.Resolved, error) {
		var schema jsonschema.Schema
		if err := json.Unmarshal(t.Schema, &schema); err != nil {
			return nil, err
		}
		return schema.Resolve(nil)
	})}
}

// Parse checks a call's input against the schema and works out what the call
// touches. It returns the input without the nulls that some models send for
// "not given". With a schema that cannot be resolved, the tool checks for itself.
func (t *Tool) Parse(input json.RawMessage) (json.RawMessage, events.Access, error) {
	var arguments map[string]any
	if err := wire.Unmarshal(input, &arguments); err != nil || arguments == nil {
		return nil, events.Access{}, events.Errorf(events.CodeInvalid, "invalid arguments for %s: they must be a JSON object", t.Name)
	}
	given := len(arguments)
	if maps.DeleteFunc(arguments, func(_ string, v any) bool { return v == nil }); len(arguments) < given {
		input, _ = wire.Marshal(arguments) // it was JSON a moment ago
	}
	if schema, err := t.schema(); err == nil {
		if err := schema.Validate(arguments); err != nil {
			cause := strings.NewReplacer("validating root: ", "", "validating /properties/", "", "/properties/", "/").Replace(err.Error())
			return nil, events.Access{}, events.Errorf(events.CodeInvalid, "invalid arguments for %s: %s", t.Name, cause)
		}
	}
	text := func(name string) string {
		value, _ := arguments[name].(string)
		return value
	}
	access := events.Access{
		Tool: t.Name, Effect: t.Touches.Effect, Reads: text(t.Touches.Reads), Writes: text(t.Touches.Writes),
		Runs: text(t.Touches.Runs), Reaches: text(t.Touches.Reaches), Names: text(t.Touches.Names), Confines: t.Touches.Confines,
	}
	if t.Touches.Reads != "" && access.Reads == "" {
		access.Reads = "."
	}
	return input, access, nil
}

// Run makes a call that has passed the gate.
func (t *Tool) Run(ctx context.Context, c events.ToolCall) (events.ToolResult, error) {
	return call(ctx, t.plugin, timeout(t.TimeoutMs, toolTimeout), events.RunTool, c)
}

// Preview returns the diff that a call would make, if the tool can tell.
func (t *Tool) Preview(ctx context.Context, c events.ToolCall) string {
	if !t.Previews {
		return ""
	}
	result, _ := call(ctx, t.plugin, callTimeout, events.PreviewTool, c) // the question stands without it
	return result.Diff
}
