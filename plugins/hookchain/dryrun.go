package hookchain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/internal/userjson"
	"github.com/verboo-kernel/verboo/plugins/sdk"
	"github.com/verboo-kernel/verboo/rules/chain"
)

// A dryRun explains decisions, with a ledger that is never stored.
type dryRun struct {
	config *chain.Config
	ledger *chain.Ledger
	out    strings.Builder
	fired  int
}

// tryEvent goes by the project's cooldowns as they stand.
func (g *engine) tryEvent(rulesPath, eventPath string) (events.CommandResult, error) {
	config, _, err := load(rulesPath)
	if err != nil {
		return invalid(err)
	}
	e, err := readEvent(eventPath)
	if err != nil {
		return invalid(err)
	}
	d := dryRun{config: config, ledger: g.store.ledger()}
	d.explain(config.Rules, e, e, chain.Situation{})
	return d.result()
}

// readEvent fills in what an event written by hand, or for a command hook, leaves out.
func readEvent(path string) (*events.Event, error) {
	file, err := userjson.Read(path)
	if err != nil {
		return nil, err
	}
	e := &events.Event{ID: "dry-run", Time: time.Now()}
	if err := userjson.DecodeForeign(file, e); err != nil {
		return nil, err
	}
	if e.Name = events.Name(strings.TrimSpace(string(e.Name))); !events.IsName(string(e.Name)) {
		return nil, fmt.Errorf(`%s: an event needs a "hook_event_name" such as %q, not %q`, path, events.TaskCompleted, e.Name)
	}
	switch e.Name {
	case events.PostToolUse:
		e.Outcome = cmp.Or(e.Outcome, events.Success)
	case events.PostToolUseFailure:
		e.Outcome = cmp.Or(e.Outcome, events.Failed)
	case events.TaskCompleted:
		if e.TaskStatus == "completed" {
			e.Outcome = cmp.Or(e.Outcome, events.Success)
		}
		e.Outcome = cmp.Or(e.Outcome, events.Outcome(e.TaskStatus), events.Unknown)
		if e.Outcome == events.Success {
			e.TaskStatus = cmp.Or(e.TaskStatus, "completed")
		}
		e.TaskStatus = cmp.Or(e.TaskStatus, string(e.Outcome))
	}
	return e, nil
}

// trySession goes through a session's events as if it had been the project's only one.
func trySession(ctx context.Context, host *sdk.Host, rulesPath, session string) (events.CommandResult, error) {
	config, _, err := load(rulesPath)
	if err != nil {
		return invalid(err)
	}
	agents, err := host.List(ctx, events.Ref{SessionID: session})
	if err != nil {
		return events.CommandResult{}, err
	}
	names, _ := config.Wants()
	names = append(names, events.TaskCompleted, events.PostToolUseFailure)
	read := append([]events.Name{events.AgentSpawned, events.TaskStarted, events.TaskStopped}, names...)
	var history []*events.Event
	for _, agent := range agents {
		for e, err := range host.Journal(ctx, events.JournalRequest{Ref: agent.Ref, Names: read}) {
			if err != nil {
				return events.CommandResult{}, err
			}
			history = append(history, e)
		}
	}
	slices.SortStableFunc(history, func(a, b *events.Event) int { return a.Time.Compare(b.Time) })

	d := dryRun{config: config, ledger: &chain.Ledger{}}
	fallbacks := map[string]int{} // by root task
	var tree []events.Agent
	for _, e := range history {
		tree = treeAfter(tree, e)
		if !slices.Contains(names, e.Name) {
			continue
		}
		family := familyOf(e, tree)
		rules := slices.DeleteFunc(slices.Clone(config.Rules), func(r *chain.Rule) bool { return r.Event != e.Name })
		fmt.Fprintf(&d.out, "%s  %s  ", e.Time.Local().Format(time.TimeOnly), e.AgentID)
		if d.explain(rules, e, family.aboutOrigin(), chain.Situation{Cancelled: family.situation().Cancelled, Fallbacks: fallbacks[e.RootTaskID]}) {
			fallbacks[e.RootTaskID]++
		}
	}
	return d.result()
}

// treeAfter returns the agents as the engine would have found them after e.
func treeAfter(tree []events.Agent, e *events.Event) []events.Agent {
	i := slices.IndexFunc(tree, func(a events.Agent) bool { return a.AgentID == e.AgentID })
	if i < 0 {
		i, tree = len(tree), append(tree, events.Agent{Scope: e.Scope})
	}
	switch e.Name {
	case events.AgentSpawned, events.TaskStarted:
		tree[i] = events.Agent{Scope: e.Scope, Subject: e.TaskSubject, Description: e.TaskDescription}
	case events.TaskStopped:
		tree[i].Stopped = true
	}
	return tree
}

// explain matches e and decides on told, as the engine does; see family.aboutOrigin.
func (d *dryRun) explain(rules []*chain.Rule, e, told *events.Event, s chain.Situation) (spawns bool) {
	fmt.Fprintf(&d.out, "%s at depth %d\n", line(describe(e)), e.ChainDepth)
	if len(rules) == 0 {
		d.out.WriteString("  no rule is for this event\n")
	}
	d.ledger.Observe(e, d.config.Lookback(e))
	decisions := d.ledger.Decide(told, d.config.Match(e, d.ledger), s)
	for _, rule := range rules {
		i := slices.IndexFunc(decisions, func(d chain.Decision) bool { return d.Rule == rule })
		switch {
		case i < 0:
			fmt.Fprintf(&d.out, "  %s does not match: %s\n", rule.ID, d.config.Mismatch(rule, e, d.ledger))
		case decisions[i].Reason != chain.Fired:
			fmt.Fprintf(&d.out, "  %s matches, but is skipped (%s): %s\n", rule.ID, decisions[i].Reason, decisions[i].Detail)
		default:
			d.fired++
			fmt.Fprintf(&d.out, "  %s matches and would fire\n", rule.ID)
			for _, step := range decisions[i].Steps {
				fmt.Fprintf(&d.out, "    %s%s\n", step.Action.Type, preview(rule, step, told))
				spawns = spawns || step.Reason == chain.Fired && step.Action.Type == chain.Spawn
			}
		}
	}
	return spawns
}

func preview(rule *chain.Rule, step chain.Step, e *events.Event) string {
	switch a := step.Action; {
	case step.Reason != chain.Fired:
		return fmt.Sprintf(" is skipped (%s): %s", step.Reason, step.Detail)
	case a.Type == chain.Notify:
		said := notification(rule, a, e)
		return fmt.Sprintf(" to %s: %s\n      %s", cmp.Or(strings.Join(a.Recipients, ", "), "*"), said.Summary, line(said.Message))
	case a.PromptTemplate != "":
		return ": " + line(chain.Fill(a.PromptTemplate, rule, e))
	}
	return ""
}

func (d *dryRun) result() (events.CommandResult, error) {
	fmt.Fprintf(&d.out, "Dry run: %s would fire. Nothing was started, sent or stored.", prose.Count(d.fired, "rule"))
	return events.CommandResult{Output: d.out.String()}, nil
}
