package chain

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
)

// A Reason says what came of a rule or an action. There are few, so it can label a metric.
type Reason string

// Reasons. All but Fired are for a skip.
const (
	Fired          Reason = "fired"
	Cancelled      Reason = "cancelled"
	DepthLimit     Reason = "depth_limit"
	Cooldown       Reason = "cooldown"
	Duplicate      Reason = "duplicate"
	FallbackLimit  Reason = "fallback_limit"
	Recovering     Reason = "recovering" // another fallback has the work
	Disabled       Reason = "disabled"
	ConditionError Reason = "condition_error"
)

// A Verdict is a Reason with its explanation.
type Verdict struct {
	Reason Reason
	Detail string
	// Left is how much longer a cooldown or a de-duplication window lasts.
	Left time.Duration
}

func skip(reason Reason, format string, args ...any) Verdict {
	return Verdict{Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

func skipFor(left time.Duration, reason Reason, detail string) Verdict {
	return Verdict{reason, detail + " " + roundUp(left).String(), left}
}

// A Decision is what the guards make of a rule that matched. The rule has fired
// if any of its steps has.
type Decision struct {
	Rule *Rule
	Verdict
	Steps []Step // one for each action
}

// A Step is what the guards make of an action.
type Step struct {
	Action *Action
	Verdict
}

// A Situation is what the task tree adds to an event. It leaves out a fallback
// that this very event started, on an earlier delivery.
type Situation struct {
	Cancelled  bool // the user has stopped the event's task
	Fallbacks  int  // started for its root task
	Recovering bool // a fallback is at work for its agent
}

// Decide applies the guards to the rules that e matched, and enters what fires
// in the ledger. At most one fallback fires, since two would edit the same
// folder at once. Deciding an event again lets the same steps fire.
func (l *Ledger) Decide(e *events.Event, matches []Match, s Situation) []Decision {
	g := guards{Ledger: l, Situation: s, event: e, failure: sync.OnceValue(func() string { return fingerprint(e) })}
	decisions := make([]Decision, len(matches))
	for i, m := range matches {
		decisions[i] = g.decide(m)
	}
	return decisions
}

type guards struct {
	*Ledger
	Situation
	event   *events.Event
	failure func() string
}

func (g *guards) decide(m Match) Decision {
	key := "rule " + m.Rule.ID
	d := Decision{Rule: m.Rule, Verdict: g.admitRule(m, key)}
	for _, a := range m.Rule.Actions {
		step := Step{a, d.Verdict}
		if !a.Enabled {
			step.Verdict = skip(Disabled, "the action is disabled")
		} else if d.Reason == Fired {
			step.Verdict = g.admitAction(m.Rule, a)
		}
		d.Steps = append(d.Steps, step)
	}
	if slices.ContainsFunc(d.Steps, func(s Step) bool { return s.Reason == Fired }) {
		g.add(&g.Slots, key, g.event, m.Rule.Cooldown)
	} else if d.Reason == Fired {
		firstEnabled := slices.IndexFunc(d.Steps, func(s Step) bool { return s.Action.Enabled })
		d.Verdict = d.Steps[max(firstEnabled, 0)].Verdict
	}
	return d
}

func (g *guards) admitRule(m Match, key string) Verdict {
	r, e := m.Rule, g.event
	switch {
	case g.Cancelled:
		return skip(Cancelled, "the task was stopped")
	case m.Err != nil:
		first, _, _ := strings.Cut(m.Err.Error(), "\n")
		return skip(ConditionError, "its expr failed: %s", clip.Ends(first, lineBytes))
	case e.Name != Settled && e.ChainDepth >= r.MaxDepth:
		return skip(DepthLimit, "the chain has reached its depth limit of %d", r.MaxDepth)
	}
	if left := g.blocked(key, e, r.Cooldown); left > 0 {
		return skipFor(left, Cooldown, "the rule's cooldown lasts another")
	}
	return Verdict{Reason: Fired}
}

func (g *guards) admitAction(r *Rule, a *Action) Verdict {
	switch {
	case a.Type != Spawn:
	case g.Recovering:
		return skip(Recovering, "another fallback has taken up the work")
	case g.Fallbacks >= MaxFallbacks:
		return skip(FallbackLimit, "the task has had %d fallbacks", MaxFallbacks)
	}
	if a.DedupWindow > 0 {
		key := "action " + Digest(r.ID, a.ID, g.failure())
		if left := g.blocked(key, g.event, a.DedupWindow); left > 0 {
			return skipFor(left, Duplicate, "the rule has acted on the same failure, and will not for another")
		}
		g.add(&g.Slots, key, g.event, a.DedupWindow)
	}
	g.Recovering = g.Recovering || a.Type == Spawn
	return Verdict{Reason: Fired}
}

func roundUp(d time.Duration) time.Duration { return (d + time.Second - 1).Truncate(time.Second) }
