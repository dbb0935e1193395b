package host

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/rules/filter"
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

// filters holds each filter that was needed, by its source. Compiling on first
// use keeps the filters of idle plugins out of the start-up.
var filters sync.Map

func compiled(source string) (*filter.Filter, error) {
	if f, ok := filters.Load(source); ok {
		return f.(*filter.Filter), nil
	}
	f, err := filter.Compile(source)
	if err == nil {
		filters.Store(source, f)
	}
	return f, err
}

// A Matcher evaluates filters on one event, whose fields it works out once.
type Matcher struct {
	Event  *events.Event
	fields filter.Fields
}

// Match errs towards yes: a filter that fails must not switch a guard off.
func (m *Matcher) Match(source string) bool {
	if source == "" {
		return true
	}
	f, err := compiled(source)
	if err != nil {
		return true
	}
	if m.fields == nil {
		m.fields = filter.FieldsOf(m.Event)
	}
	matched, err := f.Match(m.fields)
	return matched || err != nil
}
