// Package search offers the Glob and Grep tools. Both walk in parallel, honour
// git's ignore files, and show only files that Read could read.
package search

import (
	"fmt"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	globSchema = `{"type":"object","additionalProperties":false,"required":["pattern"],"properties":{"pattern":{"type":"string"},"path":{"type":"string","description":"Folder to search"}}}`
	grepSchema = `{"type":"object","additionalProperties":false,"required":["pattern"],"properties":{"pattern":{"type":"string"},` +
		`"path":{"type":"string","description":"File or folder"},"glob":{"type":"string","description":"Such as *.{ts,tsx} or !*_test.go"},` +
		`"type":{"type":"string","description":"Language, such as py"},"output_mode":{"type":"string","enum":["files_with_matches","content","count"]},` +
		`"-i":{"type":"boolean"},"-n":{"type":"boolean"},"-A":{"type":"integer"},"-B":{"type":"integer"},"-C":{"type":"integer"},` +
		`"head_limit":{"type":"integer"},"offset":{"type":"integer"},"multiline":{"type":"boolean"}}}`
)

// New returns the plugin.
func New() *sdk.Plugin {
	return &sdk.Plugin{
		Name:        "search",
		Description: "Finds files by name and by content",
		Offers: sdk.Offers{Tools: []sdk.Tool{{
			Name:        "Glob",
			Description: "Find files by a pattern such as **/*.go. Skips what git ignores, unless path is inside it.",
			Touches:     events.Touches{Reads: "path"},
			Run:         sdk.Typed(globSchema, glob),
		}, {
			Name: "Grep",
			Description: "Search the files that Glob sees with a regular expression (RE2). Lists the files that match; " +
				"output_mode content shows their lines. Flags are as in grep.",
			Touches: events.Touches{Reads: "path"},
			Run:     sdk.Typed(grepSchema, grep),
		}}},
	}
}

// answer puts notes, of which some may be empty, under what was found.
func answer(found string, notes ...string) (events.ToolResult, error) {
	var text strings.Builder
	text.WriteString(found)
	for _, note := range notes {
		if note != "" {
			fmt.Fprintf(&text, "[%s]\n", note)
		}
	}
	return sdk.Text(text.String())
}
