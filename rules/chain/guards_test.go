package chain

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/verboo-kernel/verboo/events"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // a seed on the command line comes later, and wins
	os.Exit(m.Run())
}

func drawConfig(t *rapid.T) *Config {
	window := rapid.SampledFrom([]int{0, 0, 1000, 30000})
	rules := make([]string, rapid.IntRange(1, 4).Draw(t, "rules"))
	for i := range rules {
		actions := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
			return fmt.Sprintf(`{"type": %q, "dedupWindowMs": %d}`, rapid.SampledFrom([]ActionType{Spawn, Notify}).Draw(t, "type"), window.Draw(t, "dedup"))
		}), 1, 3).Draw(t, "actions")
		rules[i] = fmt.Sprintf(`{"id": "r%d", "trigger": {"event": "TaskCompleted"}, "cooldownMs": %d, "maxDepth": %d, "actions": [%s]}`,
			i, window.Draw(t, "cooldown"), rapid.IntRange(1, 4).Draw(t, "maxDepth"), strings.Join(actions, ","))
	}
	return mustParse(t, fmt.Sprintf(`{"maxChainDepth": %d, "rules": [%s]}`, rapid.IntRange(1, 3).Draw(t, "depth"), strings.Join(rules, ",")))
}

// A delivery is an event with its situation. Their times are in no order, as with concurrent runs.
type delivery struct {
	*events.Event
	Situation
}

func drawDeliveries(t *rapid.T) []delivery {
	list := make([]delivery, rapid.IntRange(1, 25).Draw(t, "events"))
	for i := range list {
		list[i] = delivery{&events.Event{
			ID: fmt.Sprint(i), Name: events.TaskCompleted,
			Time:    midnight.Add(time.Duration(rapid.IntRange(0, 180).Draw(t, "time")) * 500 * time.Millisecond),
			Scope:   events.Scope{ChainDepth: rapid.IntRange(0, 3).Draw(t, "chain_depth")},
			Outcome: rapid.SampledFrom([]events.Outcome{events.Failed, events.Failed, events.Cancelled}).Draw(t, "outcome"),
			Error:   rapid.SampledFrom([]string{"red", "green"}).Draw(t, "error"),
		}, Situation{
			Cancelled: rapid.IntRange(0, 9).Draw(t, "stop") == 9,
			Fallbacks: rapid.SampledFrom([]int{0, 9, 10}).Draw(t, "fallbacks"),
		}}
	}
	return list
}

func (d delivery) fired(c *Config, l *Ledger) []*Action {
	var actions []*Action
	for _, decision := range l.Decide(d.Event, c.Match(d.Event, l), d.Situation) {
		for _, s := range decision.Steps {
			if s.Reason == Fired {
				actions = append(actions, s.Action)
			}
		}
	}
	return actions
}

// The model is the guards as the manual states them, over the whole history.
func TestAnActionFiresExactlyWhenNoGuardForbidsIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, ledger := drawConfig(t), &Ledger{}
		history := map[*Action][]delivery{}
		for _, d := range drawDeliveries(t) {
			within := func(a *Action, window time.Duration, sameError bool) bool {
				return slices.ContainsFunc(history[a], func(past delivery) bool {
					return d.Time.Sub(past.Time).Abs() < window && (!sameError || past.Error == d.Error)
				})
			}
			var want []*Action
			spawned := false
			for _, r := range c.Rules {
				cooling := slices.ContainsFunc(r.Actions, func(a *Action) bool { return within(a, r.Cooldown, false) })
				if cooling || d.Cancelled || d.Outcome == events.Cancelled || d.ChainDepth >= r.MaxDepth {
					continue
				}
				for _, a := range r.Actions {
					if !within(a, a.DedupWindow, true) && (a.Type != Spawn || !spawned && d.Fallbacks < 10) {
						want, spawned = append(want, a), spawned || a.Type == Spawn
					}
				}
			}
			if got := d.fired(c, ledger); !slices.Equal(got, want) {
				t.Fatalf("event %s fired %d actions, want %d", d.ID, len(got), len(want))
			}
			for _, a := range want {
				history[a] = append(history[a], d)
			}
		}
	})
}

func TestAnEventDeliveredAgainAfterARestartFiresTheSameActions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, ledger, list := drawConfig(t), &Ledger{}, drawDeliveries(t)
		first := make([][]*Action, len(list))
		for i, d := range list {
			first[i] = d.fired(c, ledger)
		}
		stored, _ := json.Marshal(ledger)
		for i, d := range list {
			var restarted Ledger
			if err := json.Unmarshal(stored, &restarted); err != nil {
				t.Fatal(err)
			}
			if again := d.fired(c, &restarted); !slices.Equal(again, first[i]) || restarted.Changed() {
				t.Fatalf("event %s fired %d actions, and then %d", d.ID, len(first[i]), len(again))
			}
		}
	})
}

func TestTheLedgerIsBoundedAndKeepsLongCooldowns(t *testing.T) {
	ledger, e := &Ledger{}, deployFailure()
	ledger.add(&ledger.Slots, "nightly", e, 24*time.Hour)
	for i := range maxEntries + 50 {
		ledger.add(&ledger.Slots, fmt.Sprint(i), e, time.Minute)
	}
	later := &events.Event{ID: "later", Time: midnight.Add(time.Hour)}
	if len(ledger.Slots) != maxEntries || ledger.blocked("nightly", later, 24*time.Hour) != 23*time.Hour {
		t.Errorf("%d slots, or the long cooldown is gone", len(ledger.Slots))
	}
	ledger.add(&ledger.Slots, "new", later, time.Minute)
	if len(ledger.Slots) != 2 {
		t.Errorf("%d slots are left after the others expired", len(ledger.Slots))
	}
}
