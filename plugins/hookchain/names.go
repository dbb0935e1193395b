package hookchain

import (
	"context"
	"fmt"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
	"github.com/verboo-kernel/verboo/rules/chain"
)

// actionsWithNames returns the actions in force that name an agent, a model or
// people. Only other plugins and the kernel know whether those exist.
func actionsWithNames(config *chain.Config) (actions []*chain.Action) {
	for _, r := range config.Rules {
		for _, a := range r.Actions {
			if config.Enabled && r.Enabled && a.Enabled && (a.AgentType != "" || a.Model != "" || namesPeople(a)) {
				actions = append(actions, a)
			}
		}
	}
	return actions
}

func namesPeople(a *chain.Action) bool {
	return a.TeamName != "" || strings.Trim(strings.Join(a.Recipients, ""), "*") != ""
}

// unknownNames returns an error for each agent that does not exist, since its
// fallback could never start, and a warning for people who would not be told.
func unknownNames(ctx context.Context, host *sdk.Host, config *chain.Config) (problems []chain.Problem) {
	reasons := map[string]string{} // many rules name the same few
	ask := func(a *chain.Action, question events.Event) {
		key := fmt.Sprint(question.Name, question.AgentType, string(question.Data))
		if _, asked := reasons[key]; !asked {
			reasons[key] = notFound(ctx, host, question)
		}
		if reason := reasons[key]; reason != "" {
			problems = append(problems, config.ProblemIn(a, a.Type != chain.Spawn, reason))
		}
	}
	for _, a := range actionsWithNames(config) {
		if a.AgentType != "" {
			ask(a, findAgent(a.AgentType))
		}
		if namesPeople(a) {
			ask(a, events.Event{Name: notifyPoint, Data: sdk.JSON(notifyRequest{Team: a.TeamName, Recipients: a.Recipients, DryRun: true})})
		}
	}
	return problems
}

// unknownModels warns of models in whose place the session's would serve. A run
// does not ask, since finding a local model loads it.
func unknownModels(ctx context.Context, host *sdk.Host, config *chain.Config) (problems []chain.Problem) {
	for _, a := range actionsWithNames(config) {
		if a.Model == "" {
			continue
		}
		if _, err := host.Model(ctx, a.Model); err != nil {
			problems = append(problems, config.ProblemIn(a, true, err.Error()))
		}
	}
	return problems
}

func findAgent(name string) events.Event {
	return events.Event{Name: agentPoint, Scope: events.Scope{AgentType: name}}
}

// notFound returns a plugin's reason for not knowing a name. One that cannot be asked has none.
func notFound(ctx context.Context, host *sdk.Host, question events.Event) string {
	if v, err := host.Consult(ctx, question); err == nil && v.Code == events.CodeNotFound {
		return v.Reason
	}
	return ""
}

// checkNames reports unknown names as a session starts. As a broken file does,
// an unknown agent stops a headless run, unless it came with a later edit.
func (g *engine) checkNames(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	config := g.current(ctx, host)
	var faults []string
	for _, p := range unknownNames(ctx, host, config) {
		if p.Warning || e.Interactive || config != g.first {
			host.Show(ctx, e.Ref, events.SlotNotice, p.String())
		} else {
			faults = append(faults, p.String())
		}
	}
	if faults == nil {
		return events.Verdict{}, nil
	}
	return events.Verdict{Decision: events.Deny, Code: events.CodeInvalid, Reason: strings.Join(faults, "\n")}, nil
}
