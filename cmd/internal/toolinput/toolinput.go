// Package toolinput reads a tool call's arguments, for a front end to show.
package toolinput

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/internal/wire"
)

// tellingArguments say most about a call, best first.
var tellingArguments = [...]string{"command", "pattern", "file_path", "url", "query", "description", "path", "name", "skill", "to", "agent_id", "id", "prompt"}

// An Argument is a part of a tool's input: a string's text, or any other value's JSON.
type Argument struct{ Name, Value string }

// Arguments lists a tool's input, with the telling argument first, if there is one.
func Arguments(input json.RawMessage) (all []Argument, telling bool) {
	var fields map[string]json.RawMessage
	if wire.Unmarshal(input, &fields) != nil {
		return nil, false
	}
	names := slices.Sorted(maps.Keys(fields))
	for _, name := range tellingArguments {
		if i := slices.Index(names, name); i >= 0 {
			names, telling = slices.Insert(slices.Delete(names, i, i+1), 0, name), true
			break
		}
	}
	for _, name := range names {
		var value string
		if wire.Unmarshal(fields[name], &value) != nil {
			value = string(fields[name])
		}
		all = append(all, Argument{name, value})
	}
	return all, telling
}

// Subject returns the telling argument, if there is one. A path starts at the agent's folder.
func Subject(cwd string, input json.RawMessage) string {
	all, telling := Arguments(input)
	if !telling {
		return ""
	}
	return strings.TrimPrefix(all[0].Value, cwd+"/")
}
