package chain

import (
	"slices"
	"time"

	"github.com/verboo-kernel/verboo/events"
)

const (
	// maxEntries bounds each of a ledger's lists.
	maxEntries = 2000
	// grace keeps an entry past its window, for an event that is delivered late or again.
	grace = 10 * time.Minute
)

// A Ledger is what the guards remember. The zero value is empty.
type Ledger struct {
	// Slots are the cooldowns and de-duplication windows that events have taken.
	Slots []Entry `json:"slots,omitempty"`
	// Sightings are the triggers that seen counts.
	Sightings []Entry `json:"sightings,omitempty"`

	changed bool
}

// An Entry says that an event claimed a key.
type Entry struct {
	Key     string    `json:"key"`
	Event   string    `json:"event"`
	Time    time.Time `json:"time"`
	Expires time.Time `json:"expires"`
}

// Changed reports whether the ledger has gained an entry since it was made or decoded.
func (l *Ledger) Changed() bool { return l.changed }

// Observe has seen count e for the given time. Observing it again changes nothing.
func (l *Ledger) Observe(e *events.Event, lookback time.Duration) {
	l.add(&l.Sightings, triggerKey(e.Name, OutcomeOf(e)), e, lookback)
}

func triggerKey(name events.Name, outcome events.Outcome) string {
	return string(name) + " " + string(outcome)
}

// seen counts the sightings of a rule's trigger in the window that ends at now.
func (l *Ledger) seen(r *Rule, now time.Time, window time.Duration) int {
	keys := make([]string, 0, len(outcomes))
	for _, outcome := range outcomes {
		if r.accepts(outcome) {
			keys = append(keys, triggerKey(r.Event, outcome))
		}
	}
	count := 0
	for _, s := range l.Sightings {
		if age := now.Sub(s.Time); age >= 0 && age < window && slices.Contains(keys, s.Key) {
			count++
		}
	}
	return count
}

// blocked returns how much longer another event holds a key against e. Runs
// side by side may bring their events out of order, so a window reaches both ways.
func (l *Ledger) blocked(key string, e *events.Event, window time.Duration) time.Duration {
	var left time.Duration
	for _, s := range l.Slots {
		switch {
		case s.Key != key:
		case s.Event == e.ID:
			return 0
		case e.Time.Sub(s.Time).Abs() < window:
			left = max(left, s.Time.Add(window).Sub(e.Time))
		}
	}
	return left
}

func (l *Ledger) add(list *[]Entry, key string, e *events.Event, window time.Duration) {
	if window == 0 || slices.ContainsFunc(*list, func(s Entry) bool { return s.Key == key && s.Event == e.ID }) {
		return
	}
	kept := slices.DeleteFunc(*list, func(s Entry) bool { return e.Time.Sub(s.Expires) > grace })
	if len(kept) >= maxEntries {
		slices.SortFunc(kept, func(a, b Entry) int { return b.Expires.Compare(a.Expires) })
		kept = kept[:maxEntries-1]
	}
	*list, l.changed = append(kept, Entry{key, e.ID, e.Time, e.Time.Add(window)}), true
}
