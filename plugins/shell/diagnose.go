package shell

import (
	"context"
	"os"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/internal/sandbox"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

func (s *shell) diagnose(_ context.Context, host *sdk.Host, scope events.Scope) []events.Finding {
	confined := events.Finding{Check: "sandbox", Health: events.Healthy, Detail: "a command ran in it"}
	if err := s.sandboxes.try(host.Setup.Project); err != nil {
		confined.Health, confined.Detail, confined.Remedy = events.Absent, "--permission-mode sandbox would not start", err.Error()
		if scope.PermissionMode == events.ModeSandbox {
			confined.Health = events.Broken
		}
	}
	return []events.Finding{sdk.FindProgram("bash", "commands that /bin/sh cannot run", "apt install bash, or the like"), confined}
}

func (s *sandboxes) try(project events.Project) error {
	scratch, err := os.MkdirTemp(project.StateDir, ".sandbox-*")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	box, err := sandbox.New(s.settings, project, scratch, os.Environ())
	if err == nil {
		box.Close()
	}
	return err
}
