package hookchain

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/sdk"
	"github.com/verboo-kernel/verboo/rules/chain"
)

// The plugin's events, beside chain.Settled.
const (
	ruleDecided   events.Name = "RuleDecided"
	actionDecided events.Name = "ActionDecided"
)

// The bounds of a line for the screen, and of the error in a recorded event.
const (
	lineBytes  = 300
	errorBytes = 4000
)

// decisionData is the Data of ruleDecided and actionDecided.
type decisionData struct {
	RuleID    string           `json:"rule_id"`
	Fired     bool             `json:"fired"`
	Detail    string           `json:"detail,omitempty"`
	Trigger   events.Name      `json:"trigger"`
	TriggerID string           `json:"trigger_id"`
	ActionID  string           `json:"action_id,omitempty"`
	Action    chain.ActionType `json:"action,omitempty"`
}

// A round is the handling of one event. Whatever it asks of the kernel carries a
// key made from that event, so a round that was cut short can run again from its start.
type round struct {
	*engine
	host   *sdk.Host
	family *family
	event  *events.Event // see family.aboutOrigin

	deciding time.Duration // spent on the file, the conditions and the guards
	fallback chain.Verdict // on the spawn that ran, or else on the first that did not
	recorded []events.Event
	counts   []events.Measurement
	// unfinished is why an action must be tried again, once the others have had their turn.
	unfinished error
}

// handle never waits for a fallback, whose own events are delivered after this one.
func (g *engine) handle(ctx context.Context, host *sdk.Host, e *events.Event) error {
	began := time.Now()
	config := g.current(ctx, host)
	var matches []chain.Match
	if lookback := config.Lookback(e); lookback > 0 {
		warn(ctx, host, g.store.withLedger(func(l *chain.Ledger) {
			l.Observe(e, lookback)
			matches = config.Match(e, l)
		}))
	} else {
		matches = config.Match(e, &chain.Ledger{})
	}
	if len(matches) == 0 && !endsChain(e) {
		return nil
	}
	r := &round{engine: g, host: host, deciding: time.Since(began)}
	agents, err := host.List(ctx, e.Ref)
	if err != nil {
		return err
	}
	r.family = familyOf(e, agents)
	r.event = r.family.aboutOrigin()
	return r.run(ctx, matches)
}

func (r *round) run(ctx context.Context, matches []chain.Match) error {
	var decisions []chain.Decision
	situation := r.family.situation()
	warn(ctx, r.host, r.store.withLedger(func(l *chain.Ledger) {
		began := time.Now()
		decisions = l.Decide(r.event, matches, situation)
		r.deciding += time.Since(began)
	}))
	for _, d := range decisions {
		if err := r.carryOut(ctx, d); err != nil {
			return err
		}
	}
	if !situation.Cancelled {
		if err := r.settle(ctx); err != nil {
			return err
		}
	}
	if r.unfinished != nil {
		warn(ctx, r.host, r.store.appendLog(r.recorded))
		return r.unfinished
	}
	// These have no keys, so they come last, where a round is unlikely to be cut.
	for _, m := range r.counts {
		warn(ctx, r.host, r.host.Measure(ctx, m))
	}
	warn(ctx, r.host, r.store.appendLog(r.recorded))
	return nil
}

// carryOut runs the steps of a rule that the guards let through, and records each verdict.
func (r *round) carryOut(ctx context.Context, d chain.Decision) error {
	e := r.event
	data := decisionData{RuleID: d.Rule.ID, Trigger: e.Name, TriggerID: e.ID}
	text := fmt.Sprintf("Rule %s skipped: %s", d.Rule.ID, d.Detail)
	if d.Reason == chain.Fired {
		text = fmt.Sprintf("Rule %s fired on %s", d.Rule.ID, describe(e))
	}
	r.count(decisionsMetric, map[string]string{"reason": string(d.Reason)})
	if err := r.recordDecision(ctx, ruleDecided, text, d.Verdict, data); err != nil {
		return err
	}
	for _, step := range d.Steps {
		a, verdict := step.Action, step.Verdict
		if verdict.Reason == chain.Fired {
			var err error
			if verdict, err = r.act(ctx, d.Rule, a); err != nil {
				return err
			}
		}
		if a.Type == chain.Spawn && a.Enabled && (r.fallback.Reason == "" || verdict.Reason == chain.Fired) {
			r.fallback = verdict
		}
		if d.Reason != chain.Fired || !a.Enabled {
			continue
		}
		data.Action, data.ActionID = a.Type, a.ID
		r.count(actionsMetric, map[string]string{"type": string(a.Type), "reason": string(verdict.Reason)})
		if err := r.recordDecision(ctx, actionDecided, actionText(d.Rule, a, verdict), verdict, data); err != nil {
			return err
		}
	}
	return nil
}

// actionText tells the user what came of an action.
func actionText(rule *chain.Rule, a *chain.Action, v chain.Verdict) string {
	switch {
	case v.Reason != chain.Fired:
		return fmt.Sprintf("Rule %s did not %s: %s", rule.ID, verbs[a.Type], v.Detail)
	case a.Type == chain.Notify:
		return "" // the team plugin shows the message
	}
	return v.Detail
}

func (r *round) recordDecision(ctx context.Context, name events.Name, text string, v chain.Verdict, data decisionData) error {
	data.Fired, data.Detail = v.Reason == chain.Fired, v.Detail
	key := r.key(string(name), data.RuleID, data.ActionID)
	if v.Reason == failed { // a later try has its own record
		key += "-failed"
	}
	return r.record(ctx, events.Event{
		Name: name, Key: key, Outcome: r.event.Outcome,
		Reason: string(v.Reason), Text: text, Data: sdk.JSON(data), DurationMs: r.deciding.Seconds() * 1000,
	})
}

func (r *round) record(ctx context.Context, e events.Event) error {
	e.Scope, e.TaskSubject, e.Text = r.event.Scope, r.event.TaskSubject, line(e.Text)
	err := r.host.Record(ctx, e)
	e.Time, e.Scope = time.Now(), events.Scope{Ref: e.Ref, TaskID: e.TaskID, ChainDepth: e.ChainDepth}
	e.TaskDescription = ""
	r.recorded = append(r.recorded, e)
	return err
}

func (r *round) count(metric string, labels map[string]string) {
	r.counts = append(r.counts, events.Measurement{Name: metric, Labels: labels, Value: 1})
}

func (r *round) key(parts ...string) string {
	return "hookchain-" + chain.Digest(append(parts, r.event.ID)...)
}

// warn reports trouble that a chain goes on in spite of.
func warn(ctx context.Context, host *sdk.Host, err error) {
	if err != nil {
		host.Show(ctx, events.Ref{}, events.SlotNotice, err.Error())
	}
}

// describe names an event in a few words: "PostToolUseFailure (Bash, failed)".
func describe(e *events.Event) string {
	outcome := string(e.Outcome)
	if e.Name == chain.Settled {
		outcome = e.TaskStatus
	}
	if details := strings.Trim(e.ToolName+", "+outcome, ", "); details != "" {
		return fmt.Sprintf("%s (%s)", e.Name, details)
	}
	return string(e.Name)
}

// line makes any text one short line that cannot steer a terminal.
func line(text string) string { return prose.PlainLine(clip.Ends(text, lineBytes)) }
