package userjson

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
)

const byteOrderMark = "\uFEFF"

// Patch sets the member at path in a file's content or, if value is nil, removes
// it. It makes the objects on the way, and leaves the rest as it was written.
func Patch(content []byte, path []string, value []byte) (changed []byte, existed bool, err error) {
	if !utf8.Valid(content) {
		return nil, false, errors.New("save the file as UTF-8 first")
	}
	text := bytes.TrimPrefix(content, []byte(byteOrderMark))
	mark := content[:len(content)-len(text)]
	newline := "\n"
	if bytes.Contains(text, []byte("\r\n")) {
		newline = "\r\n"
	}
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}")
	}
	if !bytes.HasSuffix(text, []byte("\n")) { // which ends a last line's comment
		text = slices.Concat(text, []byte(newline))
	}
	if line, found := tooDeep(string(text)); found {
		return nil, false, fmt.Errorf("line %d: %w", line, errTooDeep)
	}
	root, err := hujson.Parse(text)
	if err != nil {
		return nil, false, err
	}
	at := &root
	var object *hujson.Object
	for depth, name := range path {
		var ok bool
		if object, ok = at.Value.(*hujson.Object); !ok {
			return nil, false, fmt.Errorf("what should hold %q is not an object", name)
		}
		existed = slices.ContainsFunc(object.Members, named(name))
		at = member(object, name, newline+strings.Repeat("  ", depth))
	}
	if value == nil {
		remove(object, path[len(path)-1])
		return slices.Concat(mark, root.Pack()), existed, nil
	}
	replacement, err := hujson.Parse(value)
	if err != nil {
		return nil, false, fmt.Errorf("the new value: %w", err)
	}
	at.Value = replacement.Value
	return slices.Concat(mark, root.Pack()), existed, nil
}

func named(name string) func(hujson.ObjectMember) bool {
	return func(m hujson.ObjectMember) bool { return m.Name.Value.(hujson.Literal).String() == name }
}

// remove keeps the comments before a member, which may be about its neighbour,
// and leaves no trailing comma, which other programs would refuse.
func remove(object *hujson.Object, name string) {
	for i, m := range slices.Backward(object.Members) {
		if !named(name)(m) {
			continue
		}
		next := &object.AfterExtra
		if i+1 < len(object.Members) {
			next = &object.Members[i+1].Name.BeforeExtra
		} else if i > 0 {
			object.Members[i-1].Value.AfterExtra = nil
		}
		if comments, margin := cutMargin(m.Name.BeforeExtra); len(comments) > 0 {
			if rest := bytes.TrimLeft(*next, " \t\r"); !bytes.HasPrefix(rest, []byte("\n")) {
				comments = slices.Concat(comments, margin)
			}
			*next = slices.Concat(comments, *next)
		}
		object.Members = slices.Delete(object.Members, i, i+1)
	}
}

// member finds an object's member, or adds an empty object under that name, laid
// out as its neighbour is. margin starts a line at the object's own depth.
func member(object *hujson.Object, name, margin string) *hujson.Value {
	for i, m := range slices.Backward(object.Members) { // of a repeated key, the last counts
		if named(name)(m) {
			return &object.Members[i].Value
		}
	}
	// What precedes the closing brace may be a comment on the last member.
	comment, closing := cutMargin(object.AfterExtra)
	added := hujson.ObjectMember{
		Name:  hujson.Value{Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: []byte(" "), Value: &hujson.Object{}},
	}
	indent := []byte(margin + "  ")
	if n := len(object.Members); n == 0 {
		closing = []byte(margin)
	} else if _, own := cutMargin(object.Members[n-1].Name.BeforeExtra); bytes.Contains(own, []byte("\n")) {
		indent = own
	}
	added.Name.BeforeExtra = slices.Concat(comment, indent)
	object.Members, object.AfterExtra = append(object.Members, added), closing
	return &object.Members[len(object.Members)-1].Value
}

// cutMargin splits comments from the white space that follows them.
func cutMargin(extra hujson.Extra) (comments, margin []byte) {
	comments = bytes.TrimRight(extra, " \t\r\n")
	return comments, extra[len(comments):]
}
