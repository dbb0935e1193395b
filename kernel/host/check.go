package host

import (
	"errors"
	"fmt"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
)

// Check reports every fault in a manifest that would break a session.
func Check(m events.Manifest) error {
	var faults []error
	fault := func(format string, args ...any) { faults = append(faults, fmt.Errorf(format, args...)) }
	checkFilter := func(owner, source string) {
		if _, err := compiled(source); err != nil {
			fault("the filter of %s: %w", owner, err)
		}
	}
	if !events.IsName(m.Name) || strings.HasPrefix(m.Name, "_") {
		fault("the name %q must be up to 64 letters, digits, - and _, and not start with _", m.Name)
	}
	for _, t := range m.Tools {
		if !events.IsName(t.Name) {
			fault("the tool name %q must be up to 64 letters, digits, - and _", t.Name)
		}
		var schema struct {
			Type string `json:"type"`
		}
		if wire.Unmarshal(t.Schema, &schema) != nil || schema.Type != "object" {
			fault(`the input_schema of tool %s must have "type": "object"`, t.Name)
		}
		checkFilter("tool "+t.Name, t.Filter)
	}
	for _, c := range m.Contexts {
		checkFilter("context "+c.Name, c.Filter)
	}
	for _, g := range m.Guards {
		checkFilter("a guard", g.Filter)
	}
	for _, s := range m.Subscriptions {
		checkFilter("a subscription", s.Filter)
	}
	if len(faults) > 0 {
		return events.Errorf(events.CodeInvalid, "bad manifest: %v", errors.Join(faults...))
	}
	return nil
}
