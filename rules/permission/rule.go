package permission

import (
	"cmp"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"github.com/verboo-kernel/verboo/events"
)

// globSpecial are the characters that a path needs escaped in a rule.
const globSpecial = `\*?[]{}()`

// A rule is an [events.Rule], compiled.
type rule struct {
	events.Rule
	tools []string // the names that it stands for, which may hold "*"
	spec  string   // empty if it covers the whole tool
	text  wildcard // spec, for a command, a name or a host
	// As a path, spec covers what glob matches below one of the bases, and all
	// that is below that.
	bases []string
	glob  string
	folds bool // neither letter case nor the spelling of accents counts in paths
}

// spellings returns the ways to write a text whose accents may be part of their
// letters or follow them. They look alike, and macOS takes one for the other.
func spellings(text string) []string {
	all := []string{text}
	for _, form := range []norm.Form{norm.NFC, norm.NFD} {
		if other := form.String(text); !slices.Contains(all, other) {
			all = append(all, other)
		}
	}
	return all
}

// newRules compiles a rule, and one that restricts in each of its spellings.
func (j *Judge) newRules(source events.Rule, restricts bool) (all []*rule, err error) {
	texts := []string{source.Text}
	if restricts {
		texts = spellings(source.Text)
	}
	for i, text := range texts {
		source.Text = text
		if i > 0 && CheckRule(text) != nil {
			continue // no tool has a name with a loose accent
		}
		r, err := j.newRule(source, restricts)
		if err != nil {
			return nil, err
		}
		all = append(all, r)
	}
	return all, nil
}

// newRule reads a rule that restricts generously, and one that allows strictly.
func (j *Judge) newRule(source events.Rule, restricts bool) (*rule, error) {
	tool, spec, err := splitRule(source.Text)
	if err != nil {
		return nil, err
	}
	r := &rule{Rule: source, tools: []string{tool}, spec: spec, folds: restricts && runtime.GOOS == "darwin"}
	if restricts || tool == "Task" || tool == "Agent" {
		r.tools = append(r.tools, ToolNames(tool)...)
	}
	if strings.HasPrefix(tool, "mcp__") && strings.Count(tool, "__") == 1 {
		r.tools = append(r.tools, tool+"__*")
	}
	switch {
	case spec == "":
	case r.is("Bash"):
		if prefix, ok := strings.CutSuffix(spec, ":*"); ok {
			spec = strings.TrimSpace(prefix) + " *"
		}
		r.text = newWildcard(spec, false)
	default:
		r.text = newWildcard(strings.ToLower(spec), false)
		j.anchor(r, restricts)
	}
	return r, nil
}

// anchor reads the rule's spec as a gitignore pattern.
func (j *Judge) anchor(r *rule, restricts bool) {
	pattern, starts, outside := r.spec, []string{j.cwd}, false
	switch {
	case strings.HasPrefix(pattern, "//"):
		starts, outside = []string{"/"}, true
	case pattern == "~" || strings.HasPrefix(pattern, "~/"):
		pattern, starts, outside = pattern[1:], []string{j.userHome}, true
	case strings.HasPrefix(pattern, "/"):
		starts = []string{follow("/", cmp.Or(r.Base, j.root))}
	case restricts: // so that starting in a subfolder lifts nothing
		starts = append(starts, j.root)
	}
	if name := strings.TrimSuffix(pattern, "/"); strings.Trim(name, ".") != "" && !strings.Contains(name, "/") {
		pattern = "**/" + name // a bare name matches at any depth
	}
	var literal string
	literal, r.glob = splitLiteral(pattern)
	for _, start := range starts {
		r.bases = append(r.bases, filepath.Join(start, literal))
		// A link in the project must not widen what a rule allows.
		if restricts || outside {
			r.bases = append(r.bases, follow(start, literal))
		}
	}
	r.bases = slices.Compact(r.bases)
}

// splitLiteral cuts a pattern before its first part that has a wildcard.
func splitLiteral(pattern string) (literal, glob string) {
	pattern = strings.TrimSuffix(strings.TrimSuffix(pattern, "/"), "/**")
	if pattern == "**" {
		return "", ""
	}
	var plain []byte
	done, rest := 0, 0
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case strings.IndexByte("*?[{", c) >= 0:
			return string(plain[:done]), pattern[rest:]
		case c == '\\' && i+1 < len(pattern):
			i++
		case c == '/':
			done, rest = len(plain)+1, i+1
		}
		plain = append(plain, pattern[i])
	}
	return string(plain), ""
}

// is reports whether the rule is written for a tool by exactly that name.
func (r *rule) is(tool string) bool { return slices.Contains(r.tools, tool) }

// names reports whether the rule is about a tool.
func (r *rule) names(tool string) bool {
	return slices.ContainsFunc(r.tools, func(name string) bool { return matchesName(name, tool) })
}

func matchesName(pattern, name string) bool {
	return pattern == name || strings.Contains(pattern, "*") && newWildcard(pattern, false).matches(name)
}

// covers reports whether the rule's spec covers one of the absolute paths.
func (r *rule) covers(paths []string) bool {
	for _, base := range r.bases {
		for _, path := range paths {
			glob := r.glob
			if r.folds {
				base, path, glob = fold(base), fold(path), fold(glob)
			}
			if rest, ok := below(base, path); ok && (glob == "" || rest != "" && doublestar.MatchUnvalidated(glob+"/**", rest)) {
				return true
			}
		}
	}
	return r.spec == ""
}

func fold(path string) string { return strings.ToLower(norm.NFC.String(path)) }

// below returns what is left of a clean path after dir, if it is dir or inside it.
func below(dir, path string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	if !ok || dir == "" || rest != "" && rest[0] != '/' {
		return "", false
	}
	return strings.TrimPrefix(rest, "/"), true
}

func inside(dir, path string) bool {
	_, ok := below(dir, path)
	return ok
}

func (r *rule) String() string {
	if r.Source == "" {
		return "The rule " + r.Text
	}
	return "The rule " + r.Text + " from " + r.Source
}

// find returns the first rule that fits, or nil.
func find(rules []*rule, fits func(*rule) bool) *rule {
	if i := slices.IndexFunc(rules, fits); i >= 0 {
		return rules[i]
	}
	return nil
}
