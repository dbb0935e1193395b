// Package prompt supplies an agent's general instructions.
package prompt

import (
	_ "embed"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

//go:embed prompt.md
var text string

// New returns the plugin.
func New() *sdk.Plugin {
	return &sdk.Plugin{
		Name:        "prompt",
		Description: "Gives the model its general instructions",
		Offers:      sdk.Offers{Contexts: []sdk.Context{{Context: events.Context{Name: events.RoleContext, Text: text}}}},
	}
}
