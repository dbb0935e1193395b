// Package permission decides whether a tool call may run. It reads rules in
// Claude Code's form and in aru's, and judges calls by what they touch.
package permission

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/verboo-kernel/verboo/events"
)

// CheckRule says why text is not a rule such as "Bash(go test *)".
func CheckRule(text string) error {
	_, _, err := splitRule(text)
	return err
}

// splitRule returns a rule's tool, and what its parentheses hold. That is empty
// for a rule on the whole tool.
func splitRule(text string) (tool, spec string, err error) {
	tool, spec, narrowed := strings.Cut(strings.TrimSpace(text), "(")
	spec, closed := strings.CutSuffix(spec, ")")
	tool, spec = strings.TrimSpace(tool), strings.TrimSpace(spec)
	switch {
	case tool == "" || strings.ContainsFunc(tool, notInToolName):
		err = errors.New("it must be a tool's name, or look like Bash(go test *)")
	case narrowed && !closed:
		err = errors.New(`it must end with ")"`)
	case narrowed && spec == "":
		err = errors.New("its parentheses are empty")
	case isPathTool(tool) && !doublestar.ValidatePattern(spec):
		err = errors.New("its path is not a valid glob")
	}
	if err != nil {
		return "", "", fmt.Errorf("permission rule %q: %w", text, err)
	}
	if spec == "*" {
		spec = ""
	}
	return tool, spec, nil
}

func notInToolName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.*", r)
}

func isPathTool(tool string) bool { return tool == "Read" || tool == "Edit" || tool == "Write" }

// SplitRules splits a flag's value at the commas and spaces outside parentheses.
// A parenthesis after a backslash does not count.
func SplitRules(flagValue string) []string {
	var rules []string
	start, depth, escaped := 0, 0, false
	for i, r := range flagValue {
		switch {
		case escaped:
		case r == '(':
			depth++
		case r == ')':
			depth = max(0, depth-1)
		case depth == 0 && (r == ',' || unicode.IsSpace(r)):
			rules = append(rules, flagValue[start:i])
			start = i + len(string(r))
		}
		escaped = r == '\\' && !escaped
	}
	return slices.DeleteFunc(append(rules, flagValue[start:]), func(rule string) bool { return rule == "" })
}

// ParseMode reads a permission mode's name, or Claude Code's alias "manual".
func ParseMode(name string) (events.PermissionMode, bool) {
	mode := events.PermissionMode(strings.TrimSpace(name))
	if slices.Contains(events.PermissionModes, mode) {
		return mode, true
	}
	return events.ModeDefault, mode == "manual"
}
