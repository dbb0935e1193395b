package userjson

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/verboo-kernel/verboo/events"
)

// A Node is a value inside a file, for code that checks more than types and
// wants to name the line of each fault.
type Node struct {
	events.Setting
	Name string // its own key
	Key  string // its path of keys, joined by dots
}

// Root returns the node of a whole value.
func Root(s events.Setting) Node { return Node{Setting: s} }

// Each visits an object's members in order, a repeated key each time. A member
// that is null counts as absent.
func (n Node) Each(visit func(Node) error) error { return n.each('{', "an object", visit) }

// EachItem visits a list's items, which have the list's Name and Key.
func (n Node) EachItem(visit func(Node) error) error { return n.each('[', "a list", visit) }

func (n Node) each(kind jsontext.Kind, want string, visit func(Node) error) error {
	d := jsontext.NewDecoder(bytes.NewBuffer(n.Value), jsontext.AllowDuplicateNames(true))
	if open, err := d.ReadToken(); err != nil || open.Kind() != kind {
		return fmt.Errorf("%s: %s must be %s", Place(n.Setting, 0), keyPath(n.Key, ""), want)
	}
	line, counted := n.Line, 0
	for d.PeekKind() != '}' && d.PeekKind() != ']' {
		child := n
		if kind == '{' {
			name, err := d.ReadToken()
			if err != nil {
				return explain(n, err)
			}
			child.Name = strings.TrimSpace(name.String())
			child.Key = strings.TrimPrefix(n.Key+"."+child.Name, ".")
		}
		value, err := d.ReadValue()
		if err != nil {
			return explain(n, err)
		}
		end := int(d.InputOffset())
		start := end - len(value)
		line, counted = line+bytes.Count(n.Value[counted:start], []byte("\n")), start
		child.Line, child.Value = line, n.Value[start:end:end]
		if kind == '{' && value.Kind() == 'n' {
			continue
		}
		if err := visit(child); err != nil {
			return err
		}
	}
	return nil
}

// DecodeNode is Decode for a node.
func DecodeNode[T any](n Node, v *T) error {
	return explain(n, json.Unmarshal(n.Value, v, json.RejectUnknownMembers(true)))
}

// Fault says where cause was found.
func (n Node) Fault(cause error) error {
	return fmt.Errorf("%s: %s: %w", Place(n.Setting, 0), keyPath(n.Key, ""), cause)
}

// Unknown is the error for a node whose name is not among those known.
func (n Node) Unknown(known []string) error {
	return unknown(Place(n.Setting, 0), keyPath(n.Key, ""), n.Name, known)
}

func unknown(place, key, name string, known []string) error {
	if len(known) == 0 {
		return fmt.Errorf("%s: unknown key %s", place, key)
	}
	distance := func(to string) int { return levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(to)) }
	nearest := slices.MinFunc(slices.Sorted(slices.Values(known)), func(a, b string) int { return distance(a) - distance(b) })
	return fmt.Errorf("%s: unknown key %s (the nearest known key is %q)", place, key, nearest)
}
