// Package userjson reads JSON as people write it, with comments and trailing
// commas, and reports its faults by file, line and cause.
package userjson

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/usertext"
)

// Read returns a file as standard JSON with every line where it was. An empty
// file reads as {}.
func Read(path string) (events.Setting, error) {
	text, err := usertext.ReadRaw(path)
	if err != nil {
		return events.Setting{}, err
	}
	return Parse(path, text)
}

// Parse is Read for a file's text, as [usertext.ReadRaw] gives it.
func Parse(path, text string) (events.Setting, error) {
	if strings.TrimSpace(text) == "" {
		text = "{}"
	}
	if line, found := tooDeep(text); found {
		return events.Setting{}, fmt.Errorf("%s:%d: %w", path, line, errTooDeep)
	}
	standard, err := hujson.Standardize([]byte(strings.ToValidUTF8(text, "\uFFFD") + "\n"))
	if err != nil {
		return events.Setting{}, fmt.Errorf("%s:%s", path, strings.Replace(strings.TrimPrefix(err.Error(), "hujson: line "), ", column ", ":", 1))
	}
	s := events.Setting{File: path, Line: 1, Value: standard}
	if at := bytes.Index(standard, []byte("\uFFFD")); at >= 0 && !utf8.ValidString(text) { // comments are gone, and may hold anything
		return events.Setting{}, fmt.Errorf("%s: %w", Place(s, int64(at)), usertext.ErrEncoding)
	}
	return s, nil
}

// Decode fills v, over what it holds already, and refuses unknown keys.
func Decode[T any](s events.Setting, v *T) error {
	return DecodeNode(Root(s), v)
}

// DecodeForeign is Decode for another tool's file: unknown keys are passed over.
func DecodeForeign[T any](s events.Setting, v *T) error {
	return explain(Root(s), json.Unmarshal(s.Value, v, jsontext.AllowDuplicateNames(true)))
}

// Place returns "file:line" for a byte offset in s.Value.
func Place(s events.Setting, offset int64) string {
	before := s.Value[:min(offset, int64(len(s.Value)))]
	return fmt.Sprintf("%s:%d", s.File, s.Line+bytes.Count(before, []byte("\n")))
}

func explain(n Node, err error) error {
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("%s: %s: %w", Place(n.Setting, e.ByteOffset), keyPath(n.Key, e.JSONPointer), e.Err)
	}
	e, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	place, key := Place(n.Setting, e.ByteOffset), keyPath(n.Key, e.JSONPointer)
	if errors.Is(e.Err, json.ErrUnknownName) {
		return unknown(place, key, e.JSONPointer.LastToken(), keysOf(e.GoType))
	}
	if want, ok := kinds[e.GoType.Kind()]; ok && (e.Err == nil || e.GoType.PkgPath() == "") {
		return fmt.Errorf("%s: %s must be %s", place, key, want)
	}
	return fmt.Errorf("%s: %s: %w", place, key, e.Err)
}

var kinds = map[reflect.Kind]string{
	reflect.Bool: "true or false", reflect.String: "a string",
	reflect.Int: "a whole number", reflect.Int64: "a whole number", reflect.Float64: "a number",
	reflect.Slice: "a list", reflect.Map: "an object", reflect.Struct: "an object",
}

// keysOf lists the keys that a struct reads.
func keysOf(t reflect.Type) []string {
	var keys []string
	for _, field := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
			keys = append(keys, key)
		}
	}
	return keys
}

// keyPath names what p points at, inside the value under key.
func keyPath(key string, p jsontext.Pointer) string {
	for token := range p.Tokens() {
		key = strings.TrimPrefix(key+"."+token, ".")
	}
	if key == "" {
		return "the value"
	}
	return strconv.Quote(key)
}
