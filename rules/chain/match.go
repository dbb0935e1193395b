package chain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/rules/filter"
)

// A Match is a rule whose trigger and condition hold, or whose expression
// failed with Err.
type Match struct {
	Rule *Rule
	Err  error
}

// Match returns the enabled rules that e matches, in order. The ledger answers
// seen, and must have observed e.
func (c *Config) Match(e *events.Event, ledger *Ledger) []Match {
	var matches []Match
	p := probe{event: e, ledger: ledger}
	for _, r := range c.sieves[e.Name].pass(&p) {
		if failed, err := p.test(r); failed == noPart || err != nil {
			matches = append(matches, Match{r, err})
		}
	}
	return matches
}

// Mismatch says why e does not match a rule, or returns "" if it does.
func (c *Config) Mismatch(r *Rule, e *events.Event, ledger *Ledger) string {
	switch {
	case !c.Enabled:
		return "the file is disabled"
	case !r.Enabled:
		return "the rule is disabled"
	case r.Event != e.Name:
		return fmt.Sprintf("it is for %s", r.Event)
	case OutcomeOf(e) == events.Cancelled:
		return "no rule matches work that was cancelled"
	}
	p := probe{event: e, ledger: ledger}
	switch failed, err := p.test(r); {
	case failed == outcomePart:
		return fmt.Sprintf("the outcome is %s, not %s", OutcomeOf(e), join(r.Outcomes))
	case failed == toolPart:
		return fmt.Sprintf("toolNames: %q is not one of %s", e.ToolName, join(r.toolNames))
	case failed == statusPart:
		return fmt.Sprintf("taskStatuses: %q is not one of %s", e.TaskStatus, join(r.taskStatuses))
	case failed == errorPart:
		return fmt.Sprintf("errorIncludes: the error has none of %q", r.errorIncludes)
	case failed == fieldPart:
		t := p.unequalField(r)
		return clip.Ends(fmt.Sprintf("eventFieldEquals: %s is %#v, not %#v", t.name, p.value(t.field), t.want), lineBytes)
	case failed == exprPart && err == nil:
		return "expr is false"
	}
	return ""
}

// A part of a rule is what an event may fail.
type part int

const (
	noPart part = iota
	outcomePart
	toolPart
	statusPart
	errorPart
	fieldPart
	exprPart
)

// A probe tests one event against many rules, and prepares each view of the
// event once, when a rule first needs it.
type probe struct {
	event  *events.Event
	ledger *Ledger

	rule       *Rule // under test
	lowerError string
	decoded    filter.Fields
	values     []fieldValue
}

// Rules mostly ask for the same few fields, which a short list finds soonest.
const maxRemembered = 8

type fieldValue struct {
	name  string
	value any
}

func (p *probe) test(r *Rule) (failed part, err error) {
	switch {
	case !r.accepts(OutcomeOf(p.event)):
		return outcomePart, nil
	case !allows(r.toolNames, p.event.ToolName):
		return toolPart, nil
	case !allows(r.taskStatuses, p.event.TaskStatus):
		return statusPart, nil
	case len(r.errorIncludes) > 0 && !slices.ContainsFunc(r.errorIncludes, p.errorHas):
		return errorPart, nil
	case p.unequalField(r) != nil:
		return fieldPart, nil
	case slices.ContainsFunc(r.exprNeeds, p.fails):
		return exprPart, nil
	case r.expr != nil:
		p.rule = r
		if holds, err := r.expr.Match(p.fields()); !holds {
			return exprPart, err
		}
	}
	return noPart, nil
}

func (r *Rule) accepts(outcome events.Outcome) bool {
	return outcome != events.Cancelled && allows(r.Outcomes, outcome)
}

// allows reports whether a list has a value. An empty list sets no limit.
func allows[T comparable](list []T, value T) bool {
	return len(list) == 0 || slices.Contains(list, value)
}

func errorOf(e *events.Event) string {
	if e.Outcome == events.Success {
		return e.Error
	}
	return cmp.Or(e.Error, e.Reason)
}

// fold makes texts equal that differ in case, or in how their accents are encoded.
func fold(text string) string { return strings.ToLower(norm.NFC.String(text)) }

func (p *probe) errorHas(text string) bool { return strings.Contains(p.errorText(), text) }

func (p *probe) errorText() string {
	if p.lowerError == "" {
		p.lowerError = fold(errorOf(p.event))
	}
	return p.lowerError
}

func (p *probe) unequalField(r *Rule) *fieldTest {
	for i := range r.fieldEquals {
		if t := &r.fieldEquals[i]; p.value(t.field) != t.want {
			return t
		}
	}
	return nil
}

// fails leaves a value that is no string for the expression to judge.
func (p *probe) fails(t textTest) bool {
	value, isText := p.value(t.field).(string)
	return isText && !has(value, t.text, t.anywhere)
}

func has(value, text string, anywhere bool) bool {
	return value == text || anywhere && strings.Contains(value, text)
}

func (p *probe) value(f field) any {
	for _, known := range p.values {
		if known.name == f.name {
			return known.value
		}
	}
	value := valueAt(map[string]any(p.fields()), f.path)
	if len(p.values) < maxRemembered {
		p.values = append(p.values, fieldValue{f.name, value})
	}
	return value
}

func (p *probe) fields() filter.Fields {
	if p.decoded == nil {
		p.decoded = filter.FieldsOf(p.event)
		p.decoded["outcome"] = string(OutcomeOf(p.event))
		p.decoded[seenName] = func(text string) int {
			window, _ := time.ParseDuration(text) // checked at load
			return p.ledger.seen(p.rule, p.event.Time, window)
		}
	}
	return p.decoded
}
