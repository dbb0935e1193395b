// Package files offers the Read, Write and Edit tools, and puts recent files
// back after the history is rewritten.
package files

import (
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/internal/peragent"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	pluginName = "files"

	readSchema = `{"type":"object","additionalProperties":false,"required":["file_path"],"properties":{"file_path":{"type":"string"},` +
		`"offset":{"type":"integer","description":"First line, from 1"},"limit":{"type":"integer","description":"Number of lines"}}}`
	writeSchema = `{"type":"object","additionalProperties":false,"required":["file_path","content"],"properties":{"file_path":{"type":"string"},"content":{"type":"string"}}}`
	editSchema  = `{"type":"object","additionalProperties":false,"required":["file_path","old_string","new_string"],"properties":{"file_path":{"type":"string"},` +
		`"old_string":{"type":"string"},"new_string":{"type":"string"},"replace_all":{"type":"boolean"}}}`
)

type plugin struct{ ledgers peragent.Store[ledger] }

// New returns the plugin.
func New() *sdk.Plugin {
	p := &plugin{}
	return &sdk.Plugin{
		Name:        pluginName,
		Description: "Reads, writes and edits files",
		Offers: sdk.Offers{
			Tools: []sdk.Tool{{
				Name:        "Read",
				Description: "Read a text file or an image, or list a folder. Each line comes as its number, a tab, then its text. A long file comes in pages.",
				Touches:     events.Touches{Reads: "file_path"},
				Run:         sdk.Typed(readSchema, p.read),
			}, {
				Name:        "Write",
				Description: "Create a file and its folders, or replace a file that you have Read. Prefer Edit for changes.",
				Touches:     events.Touches{Writes: "file_path"},
				Run:         sdk.Typed(writeSchema, commit[writeInput](p)),
				Preview:     sdk.Typed(writeSchema, preview[writeInput](p)),
			}, {
				Name: "Edit",
				Description: "Replace text in a file. old_string must match exactly, indentation included and without Read's line numbers, " +
					"and only once unless replace_all is set.",
				Touches: events.Touches{Writes: "file_path"},
				Run:     sdk.Typed(editSchema, commit[editInput](p)),
				Preview: sdk.Typed(editSchema, preview[editInput](p)),
			}},
			Contexts:      []sdk.Context{{Context: events.Context{Name: "recent files", Recap: true}, Take: p.recap}},
			Subscriptions: []sdk.Subscription{p.ledgers.Release()},
		},
	}
}
