package chain

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/tailscale/hujson"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/rules/filter"
)

// seenName is the function by which an expression counts its rule's trigger.
const seenName = "seen"

// blank is what expressions are checked against.
var blank = sync.OnceValue(func() filter.Fields {
	fields := filter.FieldsOf(&events.Event{})
	fields[seenName] = func(string) int { return 0 }
	return fields
})

func (r *Rule) parseCondition(o *object) {
	defer o.close()
	tools, statuses, includes := o.get("toolNames"), o.get("taskStatuses"), o.get("errorIncludes")
	r.toolNames, r.taskStatuses = tools.names(), statuses.names()
	for _, n := range includes.list() {
		if n.name() != "" { // spaces around the text count, though
			r.errorIncludes = append(r.errorIncludes, fold(n.text()))
		}
	}
	fields := o.get("eventFieldEquals").object().members
	for _, path := range slices.Sorted(maps.Keys(fields)) {
		r.fieldEquals = append(r.fieldEquals, parseFieldTest(path, fields[path]))
	}
	r.parseExpr(o.get("expr"))
	r.lintCondition(tools, statuses, includes)
}

func (r *Rule) parseExpr(n node) {
	source := n.name()
	if source == "" {
		return
	}
	var scan exprScan
	compiled, err := filter.Compile(source, expr.Env(map[string]any(blank())), expr.Patch(&scan))
	if e, ok := errors.AsType[*file.Error](err); ok {
		err = fmt.Errorf("%s, at character %d", e.Message, e.From+1)
	}
	if err = cmp.Or(err, scan.fault); err != nil {
		n.fail("%v", err)
		return
	}
	r.expr, r.lookback = compiled, scan.lookback
	for _, part := range conjuncts(scan.whole) {
		t, isText := textTestOf(part)
		if isText {
			r.exprNeeds = append(r.exprNeeds, t)
		}
		if part.String() == "false" || isText && !t.anywhere && r.excludes(t.name, t.text) {
			n.warn("can never hold: with this trigger and condition, %s is always false", part)
		}
	}
}

// conjuncts returns the parts that an expression joins with "and".
func conjuncts(n ast.Node) []ast.Node {
	if b, ok := n.(*ast.BinaryNode); ok && (b.Operator == "&&" || b.Operator == "and") {
		return append(conjuncts(b.Left), conjuncts(b.Right)...)
	}
	return []ast.Node{n}
}

// A textTest is a part of an expression such as tool_input.command contains "x".
// Most events fail one, which is several times quicker to find out than by
// running the expression.
type textTest struct {
	field
	text     string
	anywhere bool // contains, not ==
}

func textTestOf(n ast.Node) (textTest, bool) {
	b, ok := n.(*ast.BinaryNode)
	if !ok || b.Operator != "==" && b.Operator != "contains" {
		return textTest{}, false
	}
	literal, ok := b.Right.(*ast.StringNode)
	if !ok || !isDotPath(b.Left) {
		return textTest{}, false
	}
	return textTest{fieldAt(b.Left.String()), literal.Value, b.Operator == "contains"}, true
}

func isDotPath(n ast.Node) bool {
	if member, ok := n.(*ast.MemberNode); ok {
		return !strings.ContainsAny(member.String(), "[?") && isDotPath(member.Node)
	}
	_, ok := n.(*ast.IdentifierNode)
	return ok
}

// An exprScan checks the windows that an expression gives to seen.
type exprScan struct {
	lookback time.Duration
	fault    error
	whole    ast.Node // a walk ends at the root
}

func (s *exprScan) Visit(n *ast.Node) {
	s.whole = *n
	call, ok := (*n).(*ast.CallNode)
	if !ok || call.Callee.String() != seenName || len(call.Arguments) != 1 {
		return
	}
	var window time.Duration
	if literal, ok := call.Arguments[0].(*ast.StringNode); ok {
		window, _ = time.ParseDuration(literal.Value) // zero is refused below
	}
	if window <= 0 {
		s.fault = fmt.Errorf(`%s: the window must be a length of time in quotes, such as "90s", "10m" or "24h"`, call)
	}
	s.lookback = max(s.lookback, window)
}

// A field is a dot path into an event.
type field struct {
	name string
	path []string
}

func fieldAt(name string) field { return field{name, strings.Split(name, ".")} }

// A fieldTest compares a field with a string, a float64, a bool or nil.
type fieldTest struct {
	field
	want any
}

func parseFieldTest(name string, n node) fieldTest {
	t := fieldTest{field: fieldAt(name)}
	if n.is(`"0tf`, "a string, a number, true, false or null") {
		_ = json.Unmarshal(n.value.(hujson.Literal), &t.want) // a literal that has been parsed
	}
	top, known := blank()[t.path[0]]
	sample := valueAt(top, nil)
	switch kind := reflect.ValueOf(sample).Kind(); {
	case !known:
		n.warn("can never hold: events have no field %q", t.path[0])
	case kind == reflect.Map || kind == reflect.Slice:
	case len(t.path) > 1:
		n.warn("can never hold: %s has no fields of its own", t.path[0])
	case t.want != nil && reflect.TypeOf(sample) != reflect.TypeOf(t.want):
		n.warn("can never hold: %s has values such as %#v", name, sample)
	}
	return t
}

// valueAt follows a path through objects and lists. It gives numbers as float64,
// and nil where the path leads nowhere.
func valueAt(value any, path []string) any {
	for _, key := range path {
		switch v := value.(type) {
		case map[string]any:
			value = v[key]
		case map[string]string:
			value = v[key]
		case []any:
			value = item(v, key)
		case []string:
			value = item(v, key)
		default:
			return nil
		}
	}
	switch v := value.(type) {
	case int:
		return float64(v)
	case int64:
		return float64(v)
	}
	return value
}

func item[T any](list []T, index string) any {
	if i, err := strconv.Atoi(index); err == nil && i >= 0 && i < len(list) {
		return list[i]
	}
	return nil
}
