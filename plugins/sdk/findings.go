package sdk

import (
	"context"
	"fmt"
	"os/exec"

	"github.com/verboo-kernel/verboo/events"
)

// FindProgram is a finding on an optional program. use completes "It is needed for".
func FindProgram(name, use, install string) events.Finding {
	path, err := exec.LookPath(name)
	if err != nil {
		return events.Finding{Check: name, Health: events.Absent, Detail: "not on PATH; it is needed for " + use, Remedy: "Install it: " + install}
	}
	return events.Finding{Check: name, Health: events.Healthy, Detail: path}
}

// FindModel is a finding on whether the model that a setting names can be used.
// "verboo doctor" goes on to check the endpoint of each model that was found.
func (c *Client) FindModel(ctx context.Context, setting, name string) events.Finding {
	model, err := c.Model(ctx, name)
	if err != nil {
		return events.Finding{Check: setting, Health: events.Broken, Detail: err.Error(), Remedy: fmt.Sprintf("Set that model up, or name another in %s.", setting)}
	}
	return events.Finding{Check: setting, Health: events.Healthy, Detail: model.Name}
}

func (h *Host) diagnose(ctx context.Context, scope events.Scope) ([]events.Finding, error) {
	if h.plugin.Diagnose == nil {
		return nil, h.lacks("checks")
	}
	return h.plugin.Diagnose(ctx, h, scope), nil
}
