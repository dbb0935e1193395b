package agents

import (
	"cmp"
	"context"
	"slices"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/internal/workers"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// assignRole gives a task the role of its agent. Every way to run an agent ends here,
// whichever plugin started the task.
func (p *plugin) assignRole(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	name, given := e.AgentType, e.Spec.Role
	if given != nil && p.catalog.find(name) == nil { // another plugin's own role
		name = ""
	}
	if name == "" || e.AgentID == events.MainAgent {
		name = cmp.Or(e.Options[workers.AgentOption], name)
	}
	if name == "" {
		return events.Verdict{}, nil
	}
	d, err := p.catalog.usable(name)
	if err != nil {
		return events.Verdict{Decision: events.Deny, Code: events.CodeInvalid, Reason: err.Error()}, nil
	}
	var policy events.Policy
	if d.path != "" {
		if policy, err = host.Policy(ctx, e.Ref); err != nil {
			return events.Verdict{}, err
		}
	}
	verdict := events.Verdict{Role: d.roleUnder(policy), Options: options(d.isolation)}
	if given != nil {
		verdict.Role.Allow, verdict.Role.Deny = given.Allow, union(slices.Clip(given.Deny), verdict.Role.Deny)
	}
	if e.Model == "" {
		verdict.Model = d.model
	}
	return verdict, nil
}

func (p *plugin) confirm(_ context.Context, _ *sdk.Host, e *events.Event) (events.Verdict, error) {
	if _, err := p.catalog.usable(e.AgentType); err != nil {
		return events.Verdict{Decision: events.Deny, Code: events.CodeNotFound, Reason: err.Error()}, nil
	}
	return events.Verdict{Decision: events.Allow}, nil
}

func (d *definition) roleUnder(policy events.Policy) *events.Role {
	role := d.role
	// The user's agent.<name>.permission may use either of its names.
	role.Name = d.stem
	if policy.AgentDefaults[d.stem] == nil && policy.AgentDefaults[d.name] != nil {
		role.Name = d.name
	}
	if d.untrusted {
		role.Defaults = onlyStricter(role.Defaults, policy.Defaults)
	}
	role.Defaults = slices.Concat(role.Defaults, onlyStricter(d.narrowing, slices.Concat(policy.Defaults, role.Defaults)))
	return &role
}

// onlyStricter makes entries fit to take the place of others, category by
// category, without letting through anything that those ask about or deny.
func onlyStricter(entries, others []events.Default) []events.Default {
	var stricter, denials []events.Default
	for _, entry := range entries {
		if entry.Decision == events.Allow {
			entry.Decision = ""
		}
		category := toolNames(entry.Category)[0]
		for _, other := range others {
			if other.Category != "*" && toolNames(other.Category)[0] != category || other.Decision == events.Allow || other.Decision == "" {
				continue
			}
			other.Category = entry.Category
			if other.Decision == events.Ask {
				entry.Decision = cmp.Or(entry.Decision, events.Ask)
				stricter = slices.Insert(stricter, 0, other)
			} else if !slices.Contains(denials, other) {
				denials = append(denials, other)
			}
		}
		stricter = append(stricter, entry)
	}
	return append(stricter, denials...) // the last match wins
}

// options ask for an isolation, if there is one.
func options(isolation string) map[string]string {
	if isolation == "" {
		return nil
	}
	return map[string]string{isolationOption: isolation}
}

// command is /name, which runs one turn of the session as the agent. A subagent
// offers only @name.
func (d *definition) command(name string) sdk.Command {
	run := func(_ context.Context, _ *sdk.Host, call events.CommandCall) (events.CommandResult, error) {
		if d.disabled != nil {
			return events.CommandResult{}, d.refusal()
		}
		task := &events.Task{Prompt: cmp.Or(call.Text, "Begin."), Options: map[string]string{workers.AgentOption: d.stem}}
		return events.CommandResult{Task: task}, nil
	}
	return sdk.Command{
		Command: events.Command{Name: name, Description: d.summary, Hint: "TASK", Slash: d.mode != subagent, Yields: true, Mention: true},
		Run:     run,
	}
}
