package host

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/rules/permission"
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
// touches. It returns the input tidied. With a schema that cannot be resolved,
// the tool checks for itself.
func (t *Tool) Parse(input json.RawMessage) (json.RawMessage, events.Access, error) {
	var arguments map[string]any
	if err := wire.Unmarshal(input, &arguments); err != nil || arguments == nil {
		return nil, events.Access{}, events.Errorf(events.CodeInvalid, "invalid arguments for %s: they must be a JSON object", t.Name)
	}
	input = t.tidy(input, arguments)
	if schema, err := t.schema(); err == nil {
		if err := schema.Validate(arguments); err != nil {
			cause := strings.NewReplacer("validating root: ", "", "validating /properties/", "", "/properties/", "/").Replace(err.Error())
			return nil, events.Access{}, events.Errorf(events.CodeInvalid, "invalid arguments for %s: %s", t.Name, cause)
		}
	}
	return input, permission.AccessOf(t.Tool, arguments), nil
}

// tidy takes two habits of models out of input and its arguments: null for "not
// given", where the schema has no use for null, and 2.0 for 2. All other values
// stay as they were written, since a float64 cannot hold every number.
func (t *Tool) tidy(input json.RawMessage, arguments map[string]any) json.RawMessage {
	if !bytes.Contains(input, []byte("null")) && !bytes.Contains(input, []byte(".0")) {
		return input
	}
	var written map[string]json.RawMessage
	_ = wire.Unmarshal(input, &written) // it was an object a moment ago
	schema, err := t.schema()
	changed := false
	for name, value := range written {
		if whole, ok := bytes.CutSuffix(value, []byte(".0")); ok {
			written[name], changed = whole, true
		} else if arguments[name] == nil && (err != nil || !takesNull(schema.Schema().Properties[name])) {
			delete(written, name)
			delete(arguments, name)
			changed = true
		}
	}
	if changed {
		input, _ = wire.Marshal(written) // each value is JSON
	}
	return input
}

func takesNull(s *jsonschema.Schema) bool {
	return s != nil && (s.Type == "null" || slices.Contains(s.Types, "null") || slices.ContainsFunc(slices.Concat(s.AnyOf, s.OneOf), takesNull))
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
