package hookchain

import (
	"cmp"
	"context"
	"fmt"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/plugins/sdk"
	"github.com/verboo-kernel/verboo/rules/chain"
)

// The points at which other plugins are consulted.
const (
	notifyPoint events.Name = "NotifyTeam"
	warmPoint   events.Name = "WarmRemote"
	agentPoint  events.Name = "FindAgent"
)

// Why an action that the guards let through did nothing.
const (
	forbidden  chain.Reason = "forbidden"  // by the settings
	unanswered chain.Reason = "unanswered" // no plugin offers the action
	refused    chain.Reason = "refused"    // by the kernel or that plugin
	failed     chain.Reason = "failed"     // that plugin is down
)

var budgetSpent = chain.Verdict{Reason: refused, Detail: "the budget is spent"}

var verbs = map[chain.ActionType]string{
	chain.Spawn: "start a fallback", chain.Notify: "notify the team", chain.Warm: "warm remote workers",
}

// act fails only if the round must be run again.
func (r *round) act(ctx context.Context, rule *chain.Rule, a *chain.Action) (chain.Verdict, error) {
	key := r.key(rule.ID, a.ID)
	switch a.Type {
	case chain.Spawn:
		return r.spawn(ctx, rule, a)
	case chain.Notify:
		full := notification(rule, a, r.event)
		return r.consult(ctx, events.Event{Name: notifyPoint, Key: key, Data: sdk.JSON(notifyRequest{
			Team: a.TeamName, Recipients: a.Recipients, wording: full, Outline: notification(rule, a, bare(r.event)), RuleID: rule.ID,
			Flush: r.event.Name == events.SessionEnd,
		})}, "Told the team: "+full.Summary, "the team plugin is off")
	default:
		if !r.remoteAllowed {
			return chain.Verdict{Reason: forbidden, Detail: "the settings forbid remote work"}, nil
		}
		return r.consult(ctx, events.Event{Name: warmPoint, Key: key, Data: sdk.JSON(warmRequest{a.CreateEnvironment, rule.ID})},
			"Asked remote workers to get ready", "no remote worker answers")
	}
}

// spawn has one key for an event, whatever the rule: an event gets one fallback,
// even if the file changes between two deliveries.
func (r *round) spawn(ctx context.Context, rule *chain.Rule, a *chain.Action) (chain.Verdict, error) {
	e := r.event
	if e.ErrorCode == events.CodeBudget { // it would be refused, and so would each of its own fallbacks
		return budgetSpent, nil
	}
	if a.AgentType != "" { // a fallback that cannot start would hide the failure behind its own
		if reason := notFound(ctx, r.host, findAgent(a.AgentType)); reason != "" {
			return chain.Verdict{Reason: refused, Detail: reason}, nil
		}
	}
	prompt, err := r.brief(ctx, chain.Fill(a.PromptTemplate, rule, e), a.Isolation)
	if err != nil {
		return chain.Verdict{}, err
	}
	subject := line(chain.Fill(cmp.Or(a.Description, "Recover: ${TASK_SUBJECT}"), rule, e))
	options := r.family.nextOptions()
	if a.Isolation != "" {
		options["isolation"] = a.Isolation
	}
	agent, err := r.host.Spawn(ctx, events.SpawnRequest{
		Ref: e.Ref, Key: r.key("fallback"), ID: r.family.nextID(), Type: a.AgentType, StandIn: true,
		Task: events.Task{Prompt: prompt, Subject: subject, Model: a.Model, Options: options},
	})
	switch code := events.CodeOf(err); {
	case err == nil:
		return chain.Verdict{Reason: chain.Fired, Detail: fmt.Sprintf("Started %s: %s", agent.AgentID, subject)}, nil
	case ctx.Err() != nil || code == events.CodeUnavailable:
		return chain.Verdict{}, err
	case code == events.CodeCancelled:
		return chain.Verdict{Reason: chain.Cancelled, Detail: "the task was stopped"}, nil
	default:
		return chain.Verdict{Reason: refused, Detail: err.Error()}, nil
	}
}

type warmRequest struct {
	CreateEnvironment bool   `json:"create_default_environment"`
	RuleID            string `json:"rule_id"`
}

// consult hands an action to the plugin that guards its point. done and absent
// are the details for a plugin that takes it, and for there being none.
func (r *round) consult(ctx context.Context, request events.Event, done, absent string) (chain.Verdict, error) {
	e := r.event
	request.Scope, request.Outcome, request.TaskSubject, request.Error = e.Scope, e.Outcome, e.TaskSubject, clip.Ends(e.Error, errorBytes)
	switch v, err := r.host.Consult(ctx, request); {
	case err != nil:
		return chain.Verdict{}, err
	case v.Decision == "":
		return chain.Verdict{Reason: unanswered, Detail: absent}, nil
	case v.Decision == events.Allow:
		return chain.Verdict{Reason: chain.Fired, Detail: done}, nil
	case v.Code != events.CodeUnavailable:
		return chain.Verdict{Reason: refused, Detail: v.Reason}, nil
	default:
		r.unfinished = events.Errorf(v.Code, "%s", v.Reason)
		return chain.Verdict{Reason: failed, Detail: v.Reason}, nil
	}
}
