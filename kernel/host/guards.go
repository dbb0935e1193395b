package host

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/kernel/mask"
)

type guard struct {
	events.Guard
	plugin *plugin
	index  int
}

// Consult asks the guards of e in turn, writes their amendments into e, and
// returns their verdicts combined: the strictest decision, and all context.
func (h *Host) Consult(ctx context.Context, e *events.Event) (all events.Verdict) {
	for _, g := range h.Offers().guards[e.Name] {
		if !Matches(g.Filter, e) {
			continue
		}
		v, err := g.ask(ctx, h, e)
		if err != nil {
			if ctx.Err() != nil {
				return events.Verdict{Decision: events.Deny, Code: events.CodeCancelled, Reason: context.Cause(ctx).Error()}
			}
			reason := fmt.Sprintf("the %s guard of plugin %s failed: %v", e.Name, g.plugin.name, err)
			if failsOpen(e.Name) {
				h.Notice(reason)
				continue
			}
			v = events.Verdict{Decision: events.Deny, Code: events.CodeUnavailable, Reason: reason}
		}
		if v.Decision == events.Deny {
			v.Reason = cmp.Or(v.Reason, "refused by plugin "+g.plugin.name)
		}
		amend(e, v)
		combine(&all, v)
		if all.Decision == events.Deny && !happened(e.Name) {
			break
		}
	}
	return all
}

func (g guard) ask(ctx context.Context, h *Host, e *events.Event) (events.Verdict, error) {
	request := events.EventCall{Index: g.index, Filter: g.Filter, Event: *e}
	if _, err := mask.Encode(h.Mask, &request); err != nil {
		return events.Verdict{}, err
	}
	if !failsOpen(e.Name) {
		return call(ctx, g.plugin, timeout(g.TimeoutMs, callTimeout), events.AskGuard, request)
	}
	w := wait{offer: fmt.Sprint("guard ", g.index, e.Name), limitMs: g.TimeoutMs, usual: callTimeout}
	switch e.Name {
	case events.SessionStart:
		w.usual = Patience
	case events.Stop, events.SessionEnd: // verboo may end before it could show that it is quick again
		w.late = Patience
	}
	return callOrGoOn(ctx, g.plugin, w, events.AskGuard, request)
}

// failsOpen reports whether work goes on when a guard at this point fails.
func failsOpen(name events.Name) bool {
	switch name {
	case events.SessionStart, events.SessionEnd, events.UserPromptSubmit, events.CommandUnknown, events.ModelRequest, events.ModelFailed,
		events.PostToolUse, events.PostToolUseFailure, events.ToolRefused, events.Stop:
		return true
	}
	return false
}

// happened reports whether an event is past refusing, so that every guard hears of it.
func happened(name events.Name) bool {
	switch name {
	case events.SessionStart, events.SessionEnd, events.PostToolUse, events.PostToolUseFailure, events.ToolRefused, events.TaskCompleted:
		return true
	}
	return false
}

func amend(e *events.Event, v events.Verdict) {
	e.Prompt = cmp.Or(v.Prompt, e.Prompt)
	e.ToolResponse = cmp.Or(v.ToolResponse, e.ToolResponse)
	e.Model = cmp.Or(v.Model, e.Model)
	e.Cwd = cmp.Or(v.Cwd, e.Cwd)
	if e.Name == events.TaskStarted {
		e.AddOptions(v.Options)
	}
	if v.MaxOutput > 0 {
		e.MaxOutput = min(v.MaxOutput, e.MaxOutput)
	}
	if v.ToolInput != nil {
		e.ToolInput = v.ToolInput
	}
	if v.Role != nil {
		e.AgentType = cmp.Or(v.Role.Name, e.AgentType)
	}
	if e.Name == events.TaskCompleted && v.Decision == events.Deny && e.Outcome == events.Success {
		e.SetOutcome(events.Failed)
		e.Error, e.ErrorCode = v.Reason, v.Code
		if v.Code == events.CodeTimeout {
			e.SetOutcome(events.Timeout)
		}
	}
}

func combine(all *events.Verdict, v events.Verdict) {
	if v.Decision.Stricter(all.Decision) {
		all.Decision, all.Reason, all.Code = v.Decision, v.Reason, v.Code
	}
	all.Context = strings.TrimSpace(all.Context + "\n\n" + v.Context)
	all.Model = cmp.Or(v.Model, all.Model)
	all.Role = cmp.Or(v.Role, all.Role)
	all.End = cmp.Or(all.End, v.End)
	all.Retry = all.Retry || v.Retry
	if v.Data != nil {
		all.Data = v.Data
	}
}
