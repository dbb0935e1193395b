// Package filter compiles and evaluates expr-lang conditions over an event's
// JSON fields. A field that an event lacks has its zero value.
package filter

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"
	"sync"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/verboo-kernel/verboo/events"
)

// A Filter is a type-checked condition. A nil Filter matches everything.
type Filter struct {
	program *vm.Program
	named   places
}

// Fields are an event's values by their JSON names. Fields of free shape, such
// as tool_input, are decoded JSON.
type Fields map[string]any

// places say where in an Event each of some fields is.
type places map[string][]int

// Visit adds the field that a node names.
func (p places) Visit(n *ast.Node) {
	if id, ok := (*n).(*ast.IdentifierNode); ok && id.Value == "$env" {
		maps.Copy(p, layout())
	} else if ok && layout()[id.Value] != nil {
		p[id.Value] = layout()[id.Value]
	}
}

// Compile checks source against the fields of an event. Empty source gives nil.
func Compile(source string, options ...expr.Option) (*Filter, error) {
	if source == "" {
		return nil, nil
	}
	tree, err := parser.Parse(source)
	if err != nil {
		return nil, err
	}
	f := &Filter{named: places{}}
	ast.Walk(&tree.Node, f.named)
	options = append([]expr.Option{expr.Env(map[string]any(f.named.of(&events.Event{}))), expr.AsBool()}, options...)
	if f.program, err = expr.Compile(source, options...); err != nil {
		return nil, err
	}
	return f, nil
}

// Holds is Match for one event. It works out only the fields that are named.
func (f *Filter) Holds(e *events.Event) (bool, error) {
	if f == nil {
		return true, nil
	}
	return f.Match(f.named.of(e))
}

// Match evaluates the condition. It fails on, say, comparing a missing argument
// of a tool with a number.
func (f *Filter) Match(fields Fields) (bool, error) {
	if f == nil {
		return true, nil
	}
	result, err := expr.Run(f.program, map[string]any(fields))
	matched, _ := result.(bool)
	return matched, err
}

// FieldsOf returns the fields of e that conditions may name.
func FieldsOf(e *events.Event) Fields { return layout().of(e) }

func (p places) of(e *events.Event) Fields {
	event := reflect.ValueOf(e).Elem()
	fields := make(Fields, len(p))
	for name, index := range p {
		field := event.FieldByIndex(index)
		switch value := field.Interface().(type) {
		case json.RawMessage:
			fields[name] = object(value)
		case events.Usage:
			fields[name] = map[string]any{
				"input_tokens": value.InputTokens, "output_tokens": value.OutputTokens, "cost_usd": value.CostUSD,
				"cache_read_input_tokens": value.CacheReadTokens, "cache_creation_input_tokens": value.CacheWriteTokens,
			}
		default:
			fields[name] = value
			if field.Kind() == reflect.String {
				fields[name] = field.String() // so that named types compare with literals
			}
		}
	}
	return fields
}

func object(data json.RawMessage) map[string]any {
	var members map[string]any
	if len(data) > 0 {
		_ = json.Unmarshal(data, &members) // what is no object has no members
	}
	return members
}

// layout leaves out the fields that only serve to rebuild an agent's state.
var layout = sync.OnceValue(func() places {
	indexes := places{}
	for _, f := range reflect.VisibleFields(reflect.TypeFor[events.Event]()) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && f.Type.Kind() != reflect.Pointer {
			indexes[name] = f.Index
		}
	}
	return indexes
})
