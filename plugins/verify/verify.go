// Package verify lets evidence decide how a task ended: the user's command
// checks a claim of success, and an agent can say that it has failed.
package verify

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/plugins/internal/remotework"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	commandFlag  = "verify"
	limitFlag    = "verify-timeout"
	defaultLimit = "10m"
	hasCommand   = `options.` + commandFlag + ` != ""`

	verified events.Name = "Verified"
	// last puts the check after other guards, which may still refuse or change files.
	last = 1000

	claimBytes = 200
)

//go:embed prompt.md
var prompt string

// New returns the plugin.
func New() *sdk.Plugin {
	return &sdk.Plugin{
		Name:        "verify",
		Description: "Checks a task's result with a command",
		Flags: []events.Flag{
			{Name: commandFlag, Usage: "shell `command` that must pass when the agent says that it is done"},
			{Name: limitFlag, Usage: "longest `duration` of the --verify command (default " + defaultLimit + ")"},
		},
		Offers: sdk.Offers{
			Tools: []sdk.Tool{{
				Name:        "GiveUp",
				Description: "End your task as failed, when you have tried and cannot do it. Never claim success instead.",
				Touches:     events.Touches{Effect: events.EffectNone},
				Run:         sdk.Func(giveUp),
			}},
			Contexts: []sdk.Context{{Context: events.Context{Name: "verify", Filter: hasCommand}, Take: announce}},
			Guards: []sdk.Guard{{
				// A user who is there can lift what stands in the way, and plan mode ends with its plan.
				Guard: events.Guard{Events: []events.Name{events.SessionStart}, Filter: hasCommand + ` && !interactive && permission_mode != "plan"`},
				Judge: admit,
			}, {
				Guard: events.Guard{
					Events: []events.Name{events.TaskCompleted}, Filter: hasCommand + ` && outcome == "success" && !(` + remotework.Filter + `)`, // a node checks its own work
					Order: last, TimeoutMs: events.NoTimeout,
				},
				Judge: check,
			}},
		},
		Configure: configure,
	}
}

func configure(setup events.Setup, _ *sdk.Offers) error {
	// An unset variable in a CI script must not turn the check off.
	if command, given := setup.Flags[commandFlag]; given && strings.TrimSpace(command) == "" {
		return fmt.Errorf("--%s needs a command", commandFlag)
	}
	_, err := limitOf(setup.Flags)
	return err
}

// limitOf reads a duration, or a number of seconds.
func limitOf(options map[string]string) (time.Duration, error) {
	text := cmp.Or(strings.TrimSpace(options[limitFlag]), defaultLimit)
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	limit, err := time.ParseDuration(text)
	if err != nil || limit < time.Millisecond {
		return 0, fmt.Errorf("--%s must be a length of time such as 90s or 10m, not %q", limitFlag, options[limitFlag])
	}
	return limit, nil
}

func announce(_ context.Context, _ *sdk.Host, call events.ContextCall) (string, error) {
	return fmt.Sprintf(prompt, call.Options[commandFlag]), nil
}

// admit refuses a session whose check is denied, since every attempt would be paid for and fail.
func admit(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	access := events.Access{Tool: "Bash", Runs: e.Options[commandFlag], Confines: true}
	judged, err := host.Check(ctx, events.CheckRequest{Ref: e.Ref, Accesses: []events.Access{access}})
	if err != nil || judged[0].Decision != events.Deny {
		return events.Verdict{}, err
	}
	return events.Verdict{Decision: events.Deny, Code: events.CodeInvalid, Reason: fmt.Sprintf("--%s cannot run: %s", commandFlag, judged[0].Reason)}, nil
}

type bashInput struct {
	Command string `json:"command"`
	Timeout int64  `json:"timeout"`
}

func check(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	command := e.Options[commandFlag]
	limit, err := limitOf(e.Options)
	if err != nil {
		return events.Verdict{}, err
	}
	host.Show(ctx, e.Ref, events.SlotStatus, "Verifying: "+command)
	defer host.Show(ctx, e.Ref, events.SlotStatus, "")

	started := time.Now()
	result, err := host.Call(ctx, events.CallRequest{
		Ref: e.Ref, Name: "Bash", Input: sdk.JSON(bashInput{command, limit.Milliseconds()}), Approved: true,
	})
	took := time.Since(started)

	record := events.Event{Name: verified, Scope: e.Scope, Outcome: events.Failed, DurationMs: took.Seconds() * 1000}
	verdict := events.Verdict{Decision: events.Deny}
	switch {
	case ctx.Err() != nil:
		return events.Verdict{}, ctx.Err()
	case err != nil:
		verdict.Reason = fmt.Sprintf("The check `%s` could not run: %v", command, err)
	case result.Error == "":
		verdict, record.Outcome = events.Verdict{}, events.Success
	default:
		verdict.Reason = fmt.Sprintf("The check `%s` failed: %s", command, result.Error)
		if took >= limit {
			verdict.Code, record.Outcome = events.CodeTimeout, events.Timeout
		}
	}
	record.Error, record.Text = verdict.Reason, fmt.Sprintf("The check `%s` passed", command)
	if verdict.Decision == events.Deny {
		// The claim is not printed as a result, so this line is where a watcher sees it.
		headline, _, _ := strings.Cut(verdict.Reason, "\n")
		record.Text = headline
		if !e.Interactive && e.LastAssistantMessage != "" {
			record.Text = fmt.Sprintf("The agent says: %s\n%s", clip.Line(e.LastAssistantMessage, claimBytes), headline)
		}
	}
	_ = host.Record(ctx, record) // the verdict stands without its line in the journal
	return verdict, nil
}

type giveUpInput struct {
	Reason string `json:"reason" jsonschema:"what stands in the way"`
}

func giveUp(_ context.Context, _ *sdk.Call, in giveUpInput) (events.ToolResult, error) {
	reason := cmp.Or(strings.TrimSpace(in.Reason), "no reason was given")
	return events.ToolResult{
		Text: "The task ends as failed.",
		End:  &events.Ending{Outcome: events.Failed, Text: "The agent gave up: " + reason},
	}, nil
}
