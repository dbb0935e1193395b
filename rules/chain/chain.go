// Package chain decides what hook-chain rules do about an event. It reads no
// file, bus or clock: the time is that of the event, so an event that is
// delivered twice is decided alike.
//
// [Parse] makes a [Config], [Config.Match] finds the rules that an event
// matches, and [Ledger.Decide] applies the guards to them.
package chain

import (
	_ "embed"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/rules/filter"
)

// Schema is the JSON Schema of a rule file.
//
//go:embed schema.json
var Schema string

// Settled is the event that ends a chain. Rules on it know no depth limit or
// default cooldown, and cannot spawn.
const Settled events.Name = "ChainSettled"

// The task_status of a Settled event.
const (
	Recovered  = "recovered"  // a fallback succeeded
	GaveUp     = "gave_up"    // the last fallback failed, or none could start
	Suppressed = "suppressed" // a guard kept the first fallback from starting
)

// MaxFallbacks is how many fallbacks one task of the user's can have in all.
const MaxFallbacks = 10

// A Config is a rule file with its defaults filled in.
type Config struct {
	Enabled bool
	Rules   []*Rule

	file   events.Setting
	active map[events.Name][]*Rule // the enabled rules, in order
	sieves map[events.Name]sieve   // of those
}

// A Rule runs its actions on the events that match its trigger and condition.
type Rule struct {
	ID       string
	Enabled  bool
	Event    events.Name
	Outcomes []events.Outcome // any, if empty
	Cooldown time.Duration
	MaxDepth int // the lower of the rule's limit and the file's
	Actions  []*Action

	toolNames     []string
	taskStatuses  []string
	errorIncludes []string // in lower case
	fieldEquals   []fieldTest
	expr          *filter.Filter
	exprNeeds     []textTest
	lookback      time.Duration // the longest window that expr gives to seen
}

// An ActionType says what an action does.
type ActionType string

// Action types.
const (
	Spawn  ActionType = "spawn_fallback_agent"
	Notify ActionType = "notify_team"
	Warm   ActionType = "warm_remote_capacity"
)

// An Action is one thing that a rule does.
type Action struct {
	Type        ActionType
	ID          string // its position in the rule, if the file gives none
	Enabled     bool
	DedupWindow time.Duration

	// Spawn.
	Description, PromptTemplate, AgentType, Model, Isolation string
	// Notify.
	TeamName, Summary, MessageTemplate string
	Recipients                         []string
	// Warm.
	CreateEnvironment bool

	path   string // as in a Problem
	offset int
}

// OutcomeOf returns the outcome that rules see: unknown, for an event with none.
func OutcomeOf(e *events.Event) events.Outcome {
	switch {
	case e.IsInterrupt:
		return events.Cancelled
	case e.Outcome == "":
		return events.Unknown
	}
	return e.Outcome
}

// outcomes are those that a trigger may name.
var outcomes = []events.Outcome{events.Success, events.Failed, events.Timeout, events.Unknown}
