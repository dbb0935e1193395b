package chain

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tailscale/hujson"
)

// A Problem is a fault in a rule file or, as a warning, a likely mistake.
type Problem struct {
	Place   string // file:line
	Path    string // such as rules[2].trigger.event
	Message string
	Warning bool

	offset int
}

func (p Problem) String() string {
	kind := "error"
	if p.Warning {
		kind = "warning"
	}
	if p.Path == "" {
		return fmt.Sprintf("%s: %s: %s", p.Place, kind, p.Message)
	}
	return fmt.Sprintf("%s: %s: %s: %s", p.Place, kind, p.Path, p.Message)
}

// A node is a value in a rule file. Reading one never stops at a fault: it notes
// the problem and gives a default, so that one pass finds every problem. A node
// whose key is absent or null has no value.
type node struct {
	value    hujson.ValueTrimmed
	offset   int
	path     string
	problems *[]Problem
}

func (n node) present() bool { return n.value != nil }

func (n node) fail(format string, args ...any) { n.note(false, fmt.Sprintf(format, args...)) }
func (n node) warn(format string, args ...any) { n.note(true, fmt.Sprintf(format, args...)) }

func (n node) note(warning bool, message string) {
	*n.problems = append(*n.problems, Problem{Path: n.path, Message: message, Warning: warning, offset: n.offset})
}

func (n node) child(path string, v hujson.Value) node {
	if v.Value != nil && v.Value.Kind() == 'n' {
		v.Value = nil
	}
	return node{v.Value, v.StartOffset, strings.TrimPrefix(n.path+path, "."), n.problems}
}

// is reports whether the node has a value of one of the kinds, as hujson spells them.
func (n node) is(kinds, want string) bool {
	if n.present() && !strings.ContainsRune(kinds, rune(n.value.Kind())) {
		n.fail("must be %s", want)
		return false
	}
	return n.present()
}

func (n node) text() string {
	if !n.is(`"`, "a string") {
		return ""
	}
	return n.value.(hujson.Literal).String()
}

// name reads a string that names something, and so cannot be blank.
func (n node) name() string {
	name := strings.TrimSpace(n.text())
	if name == "" && n.present() && n.value.Kind() == '"' {
		n.fail("must not be empty")
	}
	return name
}

func (n node) flag(otherwise bool) bool {
	if !n.is("tf", "true or false") {
		return otherwise
	}
	return n.value.Kind() == 't'
}

func (n node) number(otherwise, least, most int64) int64 {
	want := fmt.Sprintf("a whole number from %d to %d", least, most)
	if !n.is("0", want) {
		return otherwise
	}
	number := n.value.(hujson.Literal).Float()
	if number != math.Trunc(number) || number < float64(least) || number > float64(most) {
		n.fail("must be %s", want)
		return otherwise
	}
	return int64(number)
}

func (n node) millis(otherwise time.Duration) time.Duration {
	return time.Duration(n.number(otherwise.Milliseconds(), 0, maxWindow.Milliseconds())) * time.Millisecond
}

func (n node) list() []node {
	if !n.is("[", "a list") {
		return nil
	}
	var items []node
	for i, v := range n.value.(*hujson.Array).Elements {
		if item := n.child(fmt.Sprintf("[%d]", i), v); item.present() {
			items = append(items, item)
		} else {
			item.fail("must not be null")
		}
	}
	return items
}

func (n node) names() []string {
	var names []string
	for _, item := range n.list() {
		names = append(names, item.name())
	}
	return names
}

// An object remembers which keys were asked for, to tell the others apart.
type object struct {
	node
	members map[string]node
	known   []string
}

func (n node) object() *object {
	o := &object{node: n, members: map[string]node{}}
	if !n.is("{", "an object") {
		o.value = nil
		return o
	}
	for _, m := range n.value.(*hujson.Object).Members {
		key := m.Name.Value.(hujson.Literal).String()
		member := n.child("."+key, m.Value)
		if _, twice := o.members[key]; twice {
			member.fail("is given twice")
		}
		o.members[key] = member
	}
	return o
}

func (o *object) get(key string) node {
	o.known = append(o.known, key)
	if member, ok := o.members[key]; ok {
		return member
	}
	return o.child("."+key, hujson.Value{StartOffset: o.offset})
}

func (o *object) need(key string) node {
	member := o.get(key)
	if o.present() && !member.present() {
		member.fail("is missing")
	}
	return member
}

// close refuses the keys that nobody asked for: a misspelt condition that was
// passed over would make its rule fire on everything.
func (o *object) close() {
	for _, key := range slices.Sorted(maps.Keys(o.members)) {
		if !slices.Contains(o.known, key) && key != "$schema" && key != "$comment" && key != "description" {
			o.members[key].fail("unknown key; expected one of %s", strings.Join(o.known, ", "))
		}
	}
}

// oneOf reads a name that must be among the choices, and gives "" if it is not.
func oneOf[T ~string](n node, choices ...T) T {
	name := T(n.name())
	if name == "" || slices.Contains(choices, name) {
		return name
	}
	n.fail("%q is not one of %s", name, join(choices))
	return ""
}

func join[T ~string](names []T) string {
	var list strings.Builder
	for i, name := range names {
		if i > 0 {
			list.WriteString(", ")
		}
		list.WriteString(string(name))
	}
	return list.String()
}
