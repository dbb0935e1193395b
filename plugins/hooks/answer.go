package hooks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const blockingExit = 2

// output is the JSON that a hook may print.
type output struct {
	Continue      *bool  `json:"continue"`
	StopReason    string `json:"stopReason"`
	SystemMessage string `json:"systemMessage"`
	Decision      string `json:"decision"`
	Reason        string `json:"reason"`
	Specific      struct {
		Context  string                     `json:"additionalContext"`
		Decision string                     `json:"permissionDecision"`
		Reason   string                     `json:"permissionDecisionReason"`
		Input    map[string]json.RawMessage `json:"updatedInput"`
	} `json:"hookSpecificOutput"`
}

// An answer is what one hook wants of the kernel, and has to say to the user.
type answer struct {
	events.Verdict
	notice string
}

func (a answer) show(ctx context.Context, host *sdk.Host, to events.Ref) {
	if a.notice != "" {
		host.Show(ctx, to, events.SlotNotice, a.notice)
	}
}

// read interprets a hook's exit code and output.
func (p point) read(h *hook, r result) (a answer) {
	name := fmt.Sprintf("%s hook %s", p.name, h)
	if r.err == nil && r.code == 0 && strings.HasPrefix(r.stdout, "{") {
		a, r.err = p.readJSON(name, r.stdout)
	} else if r.err == nil && r.code == 0 && p.plainContext {
		a.Context = bounded(r.stdout)
	}
	failed := func(cause string) string {
		return strings.TrimSuffix(fmt.Sprintf("The %s failed: %s: %s", name, cause, r.stderr), ": ")
	}
	switch {
	case r.err != nil && p.event == events.PreToolUse && !h.Async:
		// The hook has not had its say, and may have been about to refuse.
		a.Decision, a.Code, a.Reason = events.Deny, events.CodeUnavailable, failed(r.err.Error())
		a.notice = a.Reason
	case r.err != nil:
		a.notice = failed(r.err.Error())
	case r.code == blockingExit:
		p.blocked(&a, name, r.stderr)
	case r.code != 0:
		a.notice = failed(fmt.Sprintf("exit code %d", r.code))
	}
	return a
}

func (p point) readJSON(name, text string) (a answer, err error) {
	var out output
	if err := wire.Unmarshal([]byte(text), &out); err != nil {
		if p.plainContext && !json.Valid([]byte(text)) {
			return answer{Verdict: events.Verdict{Context: bounded(text)}}, nil
		}
		return a, fmt.Errorf("its output is not the JSON of a hook (%w)", err)
	}
	a.Context, a.notice = bounded(out.Specific.Context), bounded(out.SystemMessage)
	decision, reason := out.Decision, out.Reason
	if p.event == events.PreToolUse {
		if decision != "block" {
			decision, reason = cmp.Or(out.Specific.Decision, decision), cmp.Or(out.Specific.Reason, reason)
		}
		if out.Specific.Input != nil {
			a.ToolInput = sdk.JSON(out.Specific.Input)
		}
	}
	switch decision = strings.ToLower(decision); {
	case decision == "block" || decision == "deny":
		p.blocked(&a, name, bounded(reason))
	case decision == "" || p.event != events.PreToolUse:
	case decision == "allow" || decision == "approve":
		a.Decision, a.Reason = events.Allow, bounded(reason)
	case decision == "ask":
		a.Decision, a.Reason = events.Ask, cmp.Or(bounded(reason), "the "+name+" asks")
	default:
		return answer{}, errors.New("its decision is not allow, ask or deny")
	}
	if out.Continue != nil && !*out.Continue {
		a.End = &events.Ending{Outcome: events.Cancelled, Code: events.CodeDenied, Text: cmp.Or(bounded(out.StopReason), "stopped by the "+name)}
		a.notice = lines(a.notice, bounded(out.StopReason))
	}
	return a, nil
}

func (p point) blocked(a *answer, name, reason string) {
	reason = cmp.Or(reason, "The "+name+" objects, and gives no reason.")
	switch p.block {
	case refuses:
		a.Decision, a.Code, a.Reason = events.Deny, events.CodeDenied, reason
	case tellsModel:
		a.Context = lines(reason, a.Context)
	case tellsUser:
		a.notice = lines(reason, a.notice)
	}
}

// join gives the strictest decision with all of its reasons, all context, and
// the last amendment.
func (p point) join(answers []answer) (v events.Verdict) {
	for _, a := range answers {
		if a.Decision.Stricter(v.Decision) {
			v.Decision, v.Code, v.Reason = a.Decision, a.Code, a.Reason
		} else if a.Decision == v.Decision {
			v.Reason = lines(v.Reason, a.Reason)
		}
		if a.ToolInput != nil {
			v.ToolInput = a.ToolInput
		}
		v.Context, v.End = lines(v.Context, a.Context), cmp.Or(v.End, a.End)
	}
	switch {
	case v.End == nil:
	case p.event == events.Stop: // the agent was about to stop: now no hook makes it go on
		return events.Verdict{}
	case p.block == refuses && p.event != events.TaskCompleted:
		v.Decision, v.Code, v.Reason = events.Deny, events.CodeDenied, v.End.Text
	}
	return v
}

func lines(first, second string) string { return strings.TrimSpace(first + "\n" + second) }

func bounded(text string) string { return clip.Middle(strings.TrimSpace(text), maxText) }
