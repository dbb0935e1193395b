package agent

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/kernel/gate"
)

// roles returns the agent's own role, then those that it stands in for.
func (a *Agent) roles() []events.Role {
	own := a.role()
	own.Name = a.scope().AgentType
	return append([]events.Role{own}, a.spec.Within...)
}

// limits returns all that narrow the agent now.
func (a *Agent) limits() (limits []events.Limits) {
	for _, role := range a.roles() {
		limits = append(limits, role.Limits)
	}
	for _, m := range a.allModes() {
		limits = append(limits, m.Limits)
	}
	return limits
}

// has reports whether limits leave a tool.
func has(limits []events.Limits, tool string) bool {
	names := func(pattern string) bool {
		matched, _ := path.Match(pattern, tool)
		return matched
	}
	return !slices.ContainsFunc(limits, func(l events.Limits) bool {
		return l.Tools != nil && !slices.ContainsFunc(l.Tools, names) || slices.ContainsFunc(l.Without, names)
	})
}

// judge asks the gate for the agent's role and for each that it stands in for.
// The strictest answer counts.
func (a *Agent) judge(mode events.PermissionMode, access events.Access) events.Judgement {
	a.s.mu.Lock()
	scope, roles, limits := a.scope(), a.roles(), a.limits()
	a.s.mu.Unlock()
	var strictest events.Judgement
	for _, role := range roles {
		j := a.s.Gate.Judge(gate.Subject{
			Cwd: scope.Cwd, Mode: mode, AgentType: role.Name, Limits: limits,
			Defaults: role.Defaults, Allow: role.Allow, Deny: slices.Concat(a.spec.Deny, role.Deny),
		}, access)
		if j.Decision == events.Deny {
			return j
		}
		if j.Decision.Stricter(strictest.Decision) {
			strictest = j
		}
	}
	return strictest
}

// permit joins the guards' verdict with the gate's, and asks the user if need be.
func (c *call) permit(ctx context.Context, verdict events.Verdict) error {
	// The tool must run in the mode that it was judged in, which may confine it.
	c.event.PermissionMode = c.Scope().PermissionMode
	j := c.judge(c.event.PermissionMode, c.access)
	switch {
	case j.Decision == events.Deny:
		return events.Errorf(events.CodeDenied, "%s", j.Reason)
	case c.Approved:
		return nil
	case verdict.Decision == events.Ask:
		j = events.Judgement{Reason: cmp.Or(verdict.Reason, "A guard asks about it.")}
	case j.Decision == events.Allow, verdict.Decision == events.Allow && !j.Firm:
		return nil
	}
	if c.Quiet || !c.s.attended() {
		return unapproved(c.Name, j)
	}
	defer func(asked time.Time) { c.event.ApprovalMs = millis(time.Since(asked)) }(time.Now())
	return c.approve(ctx, j, events.Question{ToolName: c.Name, ToolInput: c.event.ToolInput, Diff: c.tool.Preview(ctx, c.toolCall())})
}

func (a *Agent) approve(ctx context.Context, j events.Judgement, q events.Question) error {
	q.Title, q.Body, q.Rules = "Allow "+q.ToolName+"?", j.Reason, j.Rules
	answer, err := a.Ask(ctx, q)
	switch {
	case errors.Is(err, errNobody):
		return unapproved(q.ToolName, j)
	case err != nil:
		return err
	case !answer.Yes:
		return events.Errorf(events.CodeDenied, "%s", strings.TrimSpace("The user refused this call. "+answer.Reason))
	case answer.Always && len(j.Rules) > 0:
		if err := a.s.Gate.Remember(a.Scope().AgentType, j.Rules); err != nil {
			a.s.Notice("the approval could not be saved: " + err.Error())
		}
	}
	return nil
}

func unapproved(tool string, j events.Judgement) error {
	remedy := "No flag allows it: it takes a user's approval."
	if len(j.Rules) > 0 {
		remedy = "To allow it, run verboo with"
		for _, rule := range j.Rules {
			remedy += " --allowedTools '" + strings.ReplaceAll(rule, "'", `'\''`) + "'"
		}
	}
	return events.Errorf(events.CodeNeedsApproval, "%s needs approval, and nobody is there to give it. %s %s", tool, j.Reason, remedy)
}

// Check judges what a tool found in the middle of a call.
func (a *Agent) Check(ctx context.Context, r events.CheckRequest) ([]events.Judgement, error) {
	judgements := make([]events.Judgement, len(r.Accesses))
	for i, access := range r.Accesses {
		j := a.judge(a.Scope().PermissionMode, access)
		if j.Decision == events.Ask && r.Ask {
			input, _ := wire.Marshal(access) // strings always encode
			if err := a.approve(ctx, j, events.Question{ToolName: access.Tool, ToolInput: input}); err != nil {
				j.Decision, j.Reason, j.Code = events.Deny, err.Error(), events.CodeOf(err)
			} else {
				j.Decision = events.Allow
			}
		}
		judgements[i] = j
	}
	return judgements, context.Cause(ctx)
}

// Policy returns the user's policy, with what the agent's roles add.
func (a *Agent) Policy(context.Context, events.Ref) (events.Policy, error) {
	a.s.mu.Lock()
	defer a.s.mu.Unlock()
	policy, denied := a.s.Gate.Policy(), a.spec.Deny
	for _, role := range a.roles() {
		denied = slices.Concat(denied, role.Deny)
		policy.Roles = append(policy.Roles, events.Role{Name: role.Name, Defaults: role.Defaults})
	}
	for _, text := range denied {
		policy.Deny = append(slices.Clip(policy.Deny), events.Rule{Text: text})
	}
	policy.Mode = a.s.mode
	return policy, nil
}
