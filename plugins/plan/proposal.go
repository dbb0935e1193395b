package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/usertext"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/sdk"
	"github.com/verboo-kernel/verboo/rules/permission"
)

// A proposal is a plan and how far it has come. Each result of ExitPlanMode
// holds one as its Data, so the journal is the only store.
type proposal struct {
	Text     string `json:"plan"`
	File     string `json:"file,omitempty"`
	Approved bool   `json:"approved,omitzero"`
}

type proposeInput struct {
	Plan string `json:"plan"`
}

func (p *plugin) propose(ctx context.Context, call *sdk.Call, in proposeInput) (events.ToolResult, error) {
	plan := proposal{Text: strings.TrimSpace(in.Plan)}
	if plan.Text == "" {
		var err error
		if plan, err = current(ctx, call.Host, call.Scope); err != nil {
			return events.ToolResult{}, err
		}
	}
	if plan.Text == "" || plan.Approved {
		return events.ToolResult{}, errors.New(placed(call.Host, "there is no new plan: write it to PLAN_FILE, or pass it as plan"))
	}
	answer, err := call.Host.Ask(ctx, events.Question{Scope: call.Scope, Title: "Approve this plan and start the work?", Body: plan.Text})
	switch {
	case events.CodeOf(err) == events.CodeNeedsApproval:
		return events.ToolResult{
			Text: "Nobody is there to approve the plan, so the run ends with it.",
			Data: sdk.JSON(plan), End: &events.Ending{Outcome: events.Success, Text: plan.Text},
		}, nil
	case err != nil:
		return events.ToolResult{}, err
	case !answer.Yes:
		feedback := cmp.Or(strings.TrimSpace(answer.Reason), "None was given. Ask what should change.")
		return events.ToolResult{Text: "The user rejected the plan, and plan mode is still on. Feedback: " + feedback, Data: sdk.JSON(plan)}, nil
	}
	plan.Approved = true
	text := "The user approved this plan, and plan mode is off. Carry it out.\n\n" + plan.Text
	if answer.Reason != "" {
		text += "\n\nThe user adds: " + answer.Reason
	}
	return events.ToolResult{Text: text, Data: sdk.JSON(plan)}, p.turn(ctx, call.Host, call.Scope, false)
}

// current returns the latest plan: one that was proposed, or a file written
// since in plan mode. Until it is approved, a file counts as it is now.
func current(ctx context.Context, host *sdk.Host, main events.Scope) (plan proposal, err error) {
	request := events.JournalRequest{
		Ref: main.Ref, Names: []events.Name{events.PostToolUse},
		Filter: `tool_name == "ExitPlanMode" || writes && permission_mode == "plan"`,
	}
	for e, err := range host.Journal(ctx, request) {
		if err != nil {
			return plan, fmt.Errorf("look up the plan: %w", err)
		}
		var found proposal
		if e.ToolName != "ExitPlanMode" {
			found.File = planFile(host.Setup, e)
		} else if err := wire.Unmarshal(e.Data, &found); err != nil {
			return plan, fmt.Errorf("look up the plan: %w", err)
		}
		if found != (proposal{}) {
			plan = found
		}
	}
	if plan.File == "" || plan.Approved {
		return plan, nil
	}
	text, err := usertext.Read(plan.File)
	if errors.Is(err, fs.ErrNotExist) {
		return plan, nil
	}
	plan.Text = strings.TrimSpace(text)
	return plan, err
}

// planFile returns the plan file that a call wrote, or "".
func planFile(setup events.Setup, e *events.Event) string {
	var input struct {
		Path string `json:"file_path"`
	}
	if wire.Unmarshal(e.ToolInput, &input) != nil || filepath.Ext(input.Path) != filepath.Ext(plans) {
		return ""
	}
	return permission.Resolve(e.Cwd, setup.UserHome, input.Path) // the gate lets nothing else be written
}

func recap(ctx context.Context, host *sdk.Host, call events.ContextCall) (string, error) {
	plan, err := current(ctx, host, call.Scope)
	if plan.Text == "" {
		return "", err
	}
	heading := "Your latest plan, which the user has not approved"
	if plan.Approved {
		heading = "The plan that the user approved. Go on with whatever is left of it"
	}
	if plan.File != "" {
		heading += " (" + plan.File + ")"
	}
	return heading + ":\n\n" + plan.Text, nil
}
