package shell

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/internal/sandbox"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

//go:embed sandbox.md
var sandboxPrompt string

const inSandbox = `permission_mode == "` + string(events.ModeSandbox) + `"`

// sandboxes holds one for each session that has needed it.
type sandboxes struct {
	settings sandbox.Settings

	mu   sync.Mutex
	open map[string]*sandbox.Sandbox
}

func (s *sandboxes) configure(setup events.Setup, _ *sdk.Offers) error {
	for _, setting := range setup.Settings["sandbox"] {
		one := events.Setup{Settings: map[string][]events.Setting{"sandbox": {setting}}}
		if err := sdk.DecodeSettings(one, "sandbox", &s.settings); err != nil {
			return err
		}
		if err := s.settings.Check(); err != nil {
			return fmt.Errorf("%s:%d: %w", setting.File, setting.Line, err)
		}
	}
	return nil
}

func (s *sandboxes) get(host *sdk.Host, session string) (*sandbox.Sandbox, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if box := s.open[session]; box != nil {
		return box, nil
	}
	box, err := sandbox.New(s.settings, host.Setup.Project, filepath.Join(host.Setup.SessionDir(session), "sandbox"), os.Environ())
	if err == nil {
		s.open[session] = box
	}
	return box, err
}

// require refuses a task, before the model is asked, where no sandbox can be had.
func (s *sandboxes) require(_ context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	if _, err := s.get(host, e.SessionID); err != nil {
		return events.Verdict{Decision: events.Deny, Code: events.CodeInvalid, Reason: err.Error()}, nil
	}
	return events.Verdict{}, nil
}

// A confinement is that of one command. The zero value is none.
type confinement struct {
	box  *sandbox.Sandbox
	hold *sandbox.Hold
}

// confine puts cmd in the sandbox, if the call's permission mode says so.
func (s *sandboxes) confine(ctx context.Context, call *sdk.Call, cmd *exec.Cmd) (c confinement, err error) {
	if call.PermissionMode != events.ModeSandbox {
		return c, nil
	}
	policy, err := call.Host.Policy(ctx, call.Ref)
	if err != nil {
		return c, fmt.Errorf("learn which paths are denied: %w", err)
	}
	if c.box, err = s.get(call.Host, call.SessionID); err == nil {
		c.hold, err = c.box.Confine(cmd, policy)
	}
	return c, err
}

func (c confinement) explain(output string) string {
	if c.box == nil {
		return ""
	}
	return c.box.Explain(output)
}

// end closes the sandboxes of the sessions that match.
func (s *sandboxes) end(matches func(session string) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for session, box := range s.open {
		if matches(session) {
			box.Close()
			delete(s.open, session)
		}
	}
}
