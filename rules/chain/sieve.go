package chain

import (
	"slices"
	"strings"
)

// A sieve holds one test from each rule of an event, side by side in memory. An
// engine that has been idle finds no rule in the processor's cache, and fetching
// one costs many times more than this test, which most rules fail.
type sieve struct {
	fields   []field // the first, which has no name, stands for the error
	pretests []pretest
	counting []*Rule // whose expressions use seen
}

// A pretest lets an event through to its rule unless the field is text that does not fit.
type pretest struct {
	rule     *Rule
	text     string
	field    int
	anywhere bool
}

func newSieve(rules []*Rule) sieve {
	s := sieve{fields: []field{{}}}
	var texts strings.Builder // copies, so that the texts lie side by side too
	for _, r := range rules {
		t := r.necessary()
		i := slices.IndexFunc(s.fields, func(f field) bool { return f.name == t.name })
		if i < 0 {
			i, s.fields = len(s.fields), append(s.fields, t.field)
		}
		texts.WriteString(t.text)
		s.pretests = append(s.pretests, pretest{r, texts.String()[texts.Len()-len(t.text):], i, t.anywhere})
		if r.lookback > 0 {
			s.counting = append(s.counting, r)
		}
	}
	return s
}

// necessary returns a test without which the rule cannot match.
func (r *Rule) necessary() textTest {
	if len(r.errorIncludes) == 1 {
		return textTest{text: r.errorIncludes[0], anywhere: true}
	}
	for _, t := range r.fieldEquals {
		if text, ok := t.want.(string); ok && t.name != "" {
			return textTest{field: t.field, text: text}
		}
	}
	if n := len(r.exprNeeds); n > 0 {
		return r.exprNeeds[n-1] // people write the most particular part last
	}
	return textTest{anywhere: true}
}

// pass returns, in order, the rules that the event may match.
func (s sieve) pass(p *probe) (rules []*Rule) {
	values, isText := make([]string, len(s.fields)), make([]bool, len(s.fields))
	for i, f := range s.fields {
		if i == 0 {
			values[i], isText[i] = p.errorText(), true
		} else {
			values[i], isText[i] = p.value(f).(string)
		}
	}
	for _, t := range s.pretests {
		if !isText[t.field] || has(values[t.field], t.text, t.anywhere) {
			rules = append(rules, t.rule)
		}
	}
	return rules
}
