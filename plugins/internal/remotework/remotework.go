// Package remotework has what several plugins must agree on about tasks that run on another node.
package remotework

import (
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/userjson"
)

const (
	// Key is the setting that [Allowed] reads.
	Key = "remote"
	// Filter selects the events of a task that runs on another node.
	Filter = `options.isolation == "remote"`
	// SharePoint is where a budget sets aside what such a task may spend.
	SharePoint events.Name = "ShareBudget"
)

// Allowed lets any settings file forbid remote work, and none allow it again.
func Allowed(setup events.Setup) (bool, error) {
	for _, s := range setup.Settings[Key] {
		remote := struct {
			Enabled bool `json:"enabled"`
		}{true}
		if err := userjson.DecodeForeign(s, &remote); err != nil || !remote.Enabled {
			return false, err
		}
	}
	return true, nil
}
