package hooks

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/verboo-kernel/verboo/rules/permission"
)

// agentAlias is the older name of the tool that starts a worker.
const agentAlias = "Task"

// A matcher picks tools, or whatever else a point matches on. The zero value
// picks all.
type matcher struct {
	names   []string
	pattern *regexp.Regexp
}

func parseMatcher(text string) (m matcher, err error) {
	separates := func(r rune) bool { return r == '|' || r == ',' || unicode.IsSpace(r) }
	special := func(r rune) bool {
		return !separates(r) && !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-'
	}
	switch text = strings.TrimSpace(text); {
	case text == "*":
	case !strings.ContainsFunc(text, special):
		m.names = strings.FieldsFunc(text, separates)
	default:
		m.pattern, err = regexp.Compile(text)
	}
	if err == nil && !m.matchesAll() && (m.matches(agentAlias) || m.matches("Agent")) {
		m.names = append(m.names, permission.ToolNames(agentAlias)...)
	}
	return m, err
}

func (m matcher) matchesAll() bool { return len(m.names) == 0 && m.pattern == nil }

func (m matcher) matches(subject string) bool {
	return m.matchesAll() || slices.Contains(m.names, subject) || m.pattern != nil && m.pattern.MatchString(subject)
}

// conditions says in a filter's language what matches does.
func (m matcher) conditions(field string) (alternatives []string) {
	for _, name := range m.names {
		alternatives = append(alternatives, fmt.Sprintf("%s == %q", field, name))
	}
	if m.pattern != nil {
		alternatives = append(alternatives, fmt.Sprintf("%s matches %q", field, m.pattern))
	}
	return alternatives
}
