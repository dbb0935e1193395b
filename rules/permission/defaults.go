package permission

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/verboo-kernel/verboo/events"
)

// ParseDefaults reads aru's permission map from standard JSON, and keeps the
// order of its keys. The map is an action, or categories that each have an
// action, or globs that each have one.
func ParseDefaults(json []byte) ([]events.Default, error) {
	decoder := jsontext.NewDecoder(bytes.NewReader(json), jsontext.AllowDuplicateNames(true))
	if len(bytes.TrimSpace(json)) == 0 || decoder.PeekKind() == 'n' {
		return nil, nil
	}
	return parseDefaults(decoder, nil)
}

// parseDefaults reads the value under keys: none, a category, or that and a glob.
func parseDefaults(decoder *jsontext.Decoder, keys []string) ([]events.Default, error) {
	place := strings.Join(append([]string{"permission"}, keys...), ".")
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", place, err)
	}
	if token.Kind() != '{' || len(keys) == 2 {
		decision := events.Decision(strings.ToLower(strings.TrimSpace(token.String())))
		if decision != events.Allow && decision != events.Ask && decision != events.Deny {
			return nil, fmt.Errorf("%s must be allow, ask or deny, not %q", place, token.String())
		}
		keys = append(keys, "*", "*")
		return []events.Default{{Category: keys[0], Pattern: keys[1], Decision: decision}}, nil
	}
	var defaults []events.Default
	for {
		key, err := decoder.ReadToken()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", place, err)
		}
		if key.Kind() == '}' {
			return defaults, nil
		}
		more, err := parseDefaults(decoder, append(keys, strings.TrimSpace(key.String())))
		if err != nil {
			return nil, err
		}
		defaults = append(defaults, more...)
	}
}
