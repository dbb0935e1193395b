package settings

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"

	"github.com/verboo-kernel/verboo/internal/sharedfile"
)

const byteOrderMark = "\uFEFF"

// Set changes one key of a settings file, under its lock, and leaves the rest as
// it was written. Dots in key lead into objects, which are made if need be, as
// the file is. A file that cannot be read is left alone.
func Set(file, key string, value json.RawMessage) error {
	err := sharedfile.Update(file, func(old []byte) ([]byte, error) {
		if !utf8.Valid(old) {
			return nil, errors.New("save the file as UTF-8 first")
		}
		text := bytes.TrimPrefix(old, []byte(byteOrderMark))
		changed, err := patch(text, strings.Split(key, "."), value)
		return slices.Concat(old[:len(old)-len(text)], changed), err
	})
	if err != nil {
		return fmt.Errorf("set %q in %s: %w", key, file, err)
	}
	return nil
}

func patch(text []byte, path []string, value json.RawMessage) ([]byte, error) {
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
	root, err := hujson.Parse(text)
	if err != nil {
		return nil, err
	}
	replacement, err := hujson.Parse(value)
	if err != nil {
		return nil, fmt.Errorf("the new value: %w", err)
	}
	at := &root
	for depth, name := range path {
		object, ok := at.Value.(*hujson.Object)
		if !ok {
			return nil, fmt.Errorf("what should hold %q is not an object", name)
		}
		at = member(object, name, newline+strings.Repeat("  ", depth))
	}
	at.Value = replacement.Value
	return root.Pack(), nil
}

// member finds an object's member, or adds an empty object under that name, laid
// out as its neighbour is. margin starts a line at the object's own depth.
func member(object *hujson.Object, name, margin string) *hujson.Value {
	for i, m := range slices.Backward(object.Members) { // of a repeated key, the last counts
		if m.Name.Value.(hujson.Literal).String() == name {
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
