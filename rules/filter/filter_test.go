package filter_test

import (
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/rules/filter"
)

func TestAFilterSeesEveryFieldThatItNames(t *testing.T) {
	e := &events.Event{ToolName: "Bash", ToolInput: []byte(`{"command": "make"}`), Scope: events.Scope{Depth: 2}}
	for source, want := range map[string]bool{
		``: true,
		`tool_name == "Bash" && tool_input.command == "make"`: true,
		`let d = depth; any([1, 2], # == d)`:                  true,
		`$env["tool_name"] == "Bash"`:                         true,
		`error != "" || usage.cost_usd > 0`:                   false,
	} {
		f, err := filter.Compile(source)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := f.Holds(e); got != want || err != nil {
			t.Errorf("%s: got %v, %v", source, got, err)
		}
	}
	for _, source := range []string{`tool == "Bash"`, `depth == "two"`, `tool_name`, `(`} {
		if _, err := filter.Compile(source); err == nil {
			t.Errorf("%s compiles", source)
		}
	}
}
