// Package shell offers the Bash tool, and the tools that read and stop the
// commands that it left running.
package shell

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/internal/sandbox"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	defaultTimeout = 2 * time.Minute
	// maxTimeout binds the model. Another plugin may ask for longer.
	maxTimeout = 10 * time.Minute
)

// New returns the plugin.
func New() *sdk.Plugin {
	s := &shell{jobs: map[jobKey]*job{}}
	s.sandboxes.open = map[string]*sandbox.Sandbox{}
	harmless := events.Touches{Effect: events.EffectNone}
	return &sdk.Plugin{
		Name:        "shell",
		Description: "Runs shell commands",
		Settings:    []events.SettingKey{{Key: "sandbox", NeedsTrust: true}},
		Configure:   s.sandboxes.configure,
		Diagnose:    s.diagnose,
		Offers: sdk.Offers{
			Contexts: []sdk.Context{{Context: events.Context{Name: "sandbox", Text: sandboxPrompt, Filter: inSandbox}}},
			Guards:   []sdk.Guard{{Guard: events.Guard{Events: []events.Name{events.TaskStarted}, Filter: inSandbox}, Judge: s.sandboxes.require}},
			Tools: []sdk.Tool{{
				Name: "Bash",
				Description: "Run a bash command. Each call is a new shell in the working folder, with no terminal or input: " +
					"cd and variables do not carry over. Returns stdout and stderr together. " +
					"Prefer Read, Edit, Glob and Grep for files.",
				Touches: events.Touches{Runs: "command", Confines: true}, TimeoutMs: events.NoTimeout, Run: sdk.Func(s.bash),
			}, {
				Name:        "BashOutput",
				Description: "Read a background command's new output and state, or with offset, any part of a long output.",
				Touches:     harmless, TimeoutMs: events.NoTimeout, Run: sdk.Func(s.output),
			}, {
				Name:        "KillShell",
				Description: "Stop a background command.",
				Touches:     harmless, Run: sdk.Func(s.kill),
			}},
			Subscriptions: []sdk.Subscription{{
				Subscription: events.Subscription{Events: []events.Name{events.SessionEnd}, Passive: true},
				Handle: func(_ context.Context, _ *sdk.Host, e *events.Event) error {
					s.end(func(session string) bool { return session == e.SessionID })
					return nil
				},
			}},
		},
		Run: func(ctx context.Context, _ *sdk.Host) {
			<-ctx.Done()
			s.end(func(string) bool { return true })
		},
	}
}

type bashInput struct {
	Command     string `json:"command"`
	Timeout     int64  `json:"timeout,omitempty" jsonschema:"ms; default 120000, at most 600000"`
	Description string `json:"description,omitempty" jsonschema:"what it does, in a few words"`
	Background  bool   `json:"run_in_background,omitempty" jsonschema:"return at once; for servers and long jobs"`
}

// limit returns how long a command may run. Zero, for a background command that
// names none, means until its session ends.
func (in bashInput) limit(byModel bool) time.Duration {
	switch {
	case in.Timeout > 0 && byModel:
		return milliseconds(in.Timeout, maxTimeout)
	case in.Timeout > 0:
		return milliseconds(in.Timeout, math.MaxInt64)
	case in.Background:
		return 0
	default:
		return defaultTimeout
	}
}

func milliseconds(ms int64, most time.Duration) time.Duration {
	return time.Duration(min(ms, most.Milliseconds())) * time.Millisecond
}

func (s *shell) bash(ctx context.Context, call *sdk.Call, in bashInput) (events.ToolResult, error) {
	switch {
	case strings.TrimSpace(in.Command) == "":
		return invalid("command is empty")
	case strings.Contains(in.Command, "\x00"):
		return invalid(`command holds a NUL byte; write it as printf '\0'`)
	case in.Background && s.running(call.SessionID) >= maxRunning:
		return events.ToolResult{}, events.Errorf(events.CodeLimit, "%d background commands are running: stop one with KillShell", maxRunning)
	}
	j, err := s.start(ctx, call, in.Command)
	if err != nil {
		return events.ToolResult{}, err
	}
	limit := in.limit(call.Plugin == "")
	if in.Background {
		s.adopt(call.SessionID, j, func(ctx context.Context) ending { return j.wait(ctx, limit) })
		return sdk.Text(fmt.Sprintf("Started in the background as %s. Use BashOutput or KillShell.", j.id))
	}
	stopShowing := showProgress(ctx, call, j.out)
	end := j.wait(ctx, limit)
	stopShowing()
	if j.settles() {
		j.close()
		return end.result(j.take()), nil
	}
	s.adopt(call.SessionID, j, func(context.Context) ending { return ending{} })
	result := end.result(j.take())
	result.Text = lines(result.Text, fmt.Sprintf("[It left processes running in the background as %s. Use BashOutput or KillShell.]", j.id))
	return result, nil
}

type outputInput struct {
	ID     string `json:"bash_id"`
	Offset *int64 `json:"offset,omitempty" jsonschema:"byte to read from"`
	Filter string `json:"filter,omitempty" jsonschema:"regex: search all the output for lines"`
	Wait   int64  `json:"wait,omitempty" jsonschema:"ms to wait for it to end"`
}

func (s *shell) output(ctx context.Context, call *sdk.Call, in outputInput) (events.ToolResult, error) {
	id := strings.TrimSpace(in.ID)
	j := s.find(call.SessionID, id)
	if j != nil {
		ctx, cancel := context.WithTimeout(ctx, milliseconds(max(in.Wait, 0), maxTimeout))
		defer cancel()
		select {
		case <-j.done:
		case <-ctx.Done():
		}
	}
	state := j.state() // first, so that no output is missing from a job said to have ended
	if j != nil && in.Offset == nil && in.Filter == "" {
		return sdk.Text(lines(j.take(), state))
	}
	var offset int64
	if in.Offset != nil {
		offset = max(*in.Offset, 0)
	}
	text, err := readLog(call.Host.Setup.SessionDir(call.SessionID), id, offset, in.Filter)
	return events.ToolResult{Text: lines(text, state)}, err
}

type killInput struct {
	ID string `json:"shell_id"`
}

func (s *shell) kill(_ context.Context, call *sdk.Call, in killInput) (events.ToolResult, error) {
	j := s.find(call.SessionID, strings.TrimSpace(in.ID))
	if j == nil {
		return events.ToolResult{}, events.Errorf(events.CodeNotFound, "no background command %q is running in this session", in.ID)
	}
	j.stop()
	<-j.done
	return sdk.Text(lines(j.take(), j.state()))
}

func invalid(format string, args ...any) (events.ToolResult, error) {
	return events.ToolResult{}, events.Errorf(events.CodeInvalid, format, args...)
}
