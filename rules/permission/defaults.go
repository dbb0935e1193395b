package permission

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/verboo-kernel/verboo/events"
)

// ParseDefaults reads aru's permission map from standard JSON, and keeps the
// order of its keys. The map is an action, or categories that each have an
// action, or globs that each have one.
func ParseDefaults(json []byte) ([]events.Default, error) {
	decoder := jsontext.NewDecoder(bytes.NewReader(json), jsontext.AllowDuplicateNames(true))
	if len(bytes.TrimSpace(json)) == 0 || decoder.PeekKind() == 'n' {
		return nil, nil
	}
	return parseDefaults(decoder, nil)
}

// parseDefaults reads the value under keys: none, a category, or that and a glob.
func parseDefaults(decoder *jsontext.Decoder, keys []string) ([]events.Default, error) {
	place := strings.Join(append([]string{"permission"}, keys...), ".")
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", place, err)
	}
	if token.Kind() != '{' || len(keys) == 2 {
		decision := events.Decision(strings.ToLower(strings.TrimSpace(token.String())))
		if decision != events.Allow && decision != events.Ask && decision != events.Deny {
			return nil, fmt.Errorf("%s must be allow, ask or deny, not %q", place, token.String())
		}
		keys = append(keys, "*", "*")
		return []events.Default{{Category: keys[0], Pattern: keys[1], Decision: decision}}, nil
	}
	var defaults []events.Default
	for {
		key, err := decoder.ReadToken()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", place, err)
		}
		if key.Kind() == '}' {
			return defaults, nil
		}
		more, err := parseDefaults(decoder, append(keys, strings.TrimSpace(key.String())))
		if err != nil {
			return nil, err
		}
		defaults = append(defaults, more...)
	}
}

// defaults are the entries of aru's permission map that apply to one subject.
type defaults []events.Default

// defaultsFor lays an agent's categories over the policy's.
func (j *Judge) defaultsFor(subject Subject) defaults {
	all := j.policy.Defaults
	for _, layer := range [][]events.Default{subject.Defaults, j.policy.AgentDefaults[subject.AgentType]} {
		if len(layer) == 0 {
			continue
		}
		kept := slices.DeleteFunc(slices.Clone(all), func(old events.Default) bool {
			return slices.ContainsFunc(layer, func(d events.Default) bool { return ToolNames(d.Category)[0] == ToolNames(old.Category)[0] })
		})
		all = append(kept, layer...)
	}
	return all
}

// last returns the last entry for a tool whose pattern fits. If there is none,
// and fallback is set, it looks in the category "*".
func (all defaults) last(tool string, fallback bool, fits func(pattern string) bool) (found events.Default) {
	covers := func(d events.Default) bool {
		if d.Decision == events.Allow {
			return d.Pattern == "*" || fits(d.Pattern)
		}
		return d.Pattern == "*" || slices.ContainsFunc(spellings(d.Pattern), fits)
	}
	for _, d := range slices.Backward(all) {
		switch {
		case d.Category != "*":
			if inCategory(d, tool) && covers(d) {
				return d
			}
		case fallback && found.Decision == "" && covers(d):
			found = d
		}
	}
	return found
}

func inCategory(d events.Default, tool string) bool {
	return matchesName(d.Category, tool) || slices.Contains(ToolNames(d.Category), tool)
}

// matchesAny returns a test of whether a pattern matches one of the texts.
func matchesAny(texts ...string) func(pattern string) bool {
	return func(pattern string) bool { return slices.ContainsFunc(texts, newWildcard(pattern, true).matches) }
}

// apply refuses if d denies, and reports whether it allows.
func (h *hearing) apply(d events.Default, what string) bool {
	switch d.Decision {
	case events.Deny:
		h.refuse(describe(d) + " denies " + brief(what) + ".")
	case events.Allow:
		h.because = cmp.Or(h.because, describe(d)+" allows it.")
	}
	return d.Decision == events.Allow
}

func describe(d events.Default) string {
	if d.Pattern == "*" {
		return "The permission for " + d.Category
	}
	return fmt.Sprintf("The permission for %s %q", d.Category, d.Pattern)
}

// pathDefault returns the entry of aru's map that decides a use of a path. What
// restricts reading binds Grep too, and what restricts editing binds Write.
func (h *hearing) pathDefault(all, names []string, u use) events.Default {
	if len(h.defaults) == 0 {
		return events.Default{}
	}
	own, general := "Read", "Read"
	if u.writes {
		own, general = "Write", "Edit"
	}
	if u.declared {
		own = h.Tool
	}
	fits := h.matchesPath(names)
	d := h.defaults.last(own, u.declared || u.writes && !u.approved, fits)
	others := []events.Default{h.defaults.last(general, false, fits), h.defaults.last(own, false, h.matchesPath(all))}
	if !h.inProject(names[0]) {
		others = append(others, h.defaults.last("external_directory", false, fits))
	}
	for i, other := range others {
		// A blanket entry for Read or Edit yields to one in the tool's own category.
		yields := i == 0 && other.Pattern == "*" && d.Decision != "" && d.Category != "*"
		if !yields && d.Decision != events.Deny && (other.Decision == events.Deny || other.Decision == events.Ask) {
			d = other
		}
	}
	return d
}

// matchesPath returns a test of aru's patterns: they match a path in full, from
// the project's root, or by its last part.
func (h *hearing) matchesPath(paths []string) func(pattern string) bool {
	var texts []string
	for _, path := range paths {
		texts = append(texts, path, filepath.Base(path))
		for prefix, dir := range map[string]string{"": h.root, "./": h.root, "~/": h.userHome} {
			if rest, ok := below(dir, path); ok {
				texts = append(texts, prefix+rest)
			}
		}
	}
	return matchesAny(texts...)
}

// pathDenial returns an entry of aru's map that denies such a use of some path.
func (h *hearing) pathDenial(u use) events.Default {
	for _, d := range h.defaults {
		if d.Decision == events.Deny && (u.reads && inCategory(d, "Read") || u.writes && (inCategory(d, "Edit") || inCategory(d, "Write"))) {
			return d
		}
	}
	return events.Default{}
}

// suspectDefault is suspect for an entry of aru's map.
func (h *hearing) suspectDefault(d events.Default, what string) {
	if d.Decision == events.Deny {
		h.insist(describe(d) + mayApply(what))
	}
}
