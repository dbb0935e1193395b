package permission

import (
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/rules/permission/shell"
)

// hearScript judges a command line by all of its parts.
func (h *hearing) hearScript(script *shell.Script) {
	line := strings.TrimSpace(h.Runs)
	what := "running `" + line + "`"
	h.restrict(what, func(r *rule) bool {
		return h.isShell(r) && (r.spec == "" || r.text.exact() && r.text.matches(line) ||
			strings.ContainsAny(r.spec, "|&;<>") && r.text.anyCommand(wildcard.matches, script.Compounds))
	})
	h.spelledOut = h.permits(func(r *rule) bool { return h.isShell(r) && r.spec != "" && r.text.exact() && r.text.matches(line) })
	h.approved = h.spelledOut || h.approved || h.permits(func(r *rule) bool { return r.is("Bash") && r.spec == "" })
	h.suspectCommand(what, script.Hidden)
	if script.Unclear != "" {
		what += ", which cannot be analysed: " + script.Unclear
		if h.readOnly {
			h.mustNotWrite(what)
		}
		if !h.apply(h.commandDefault(nil), what) && !h.approved && !h.confined {
			h.want(needs(what), h.exactRule(), false)
		}
	}
	for _, command := range script.Commands {
		if h.denial == "" {
			h.hearCommand(command)
		}
	}
}

func (h *hearing) isShell(r *rule) bool { return r.is("Bash") || r.names(h.Tool) }

// exactRule is the rule that spells the command line out.
func (h *hearing) exactRule() string {
	return "Bash(" + escape(strings.TrimSpace(h.Runs), escapable) + ")"
}

func (h *hearing) hearCommand(c *shell.Command) {
	if c.Spellings == nil { // redirects
		h.hearPaths(c, c.Covered, false)
		return
	}
	what, texts := "running `"+c.Spellings[0]+"`", slices.Concat(c.Spellings, c.Aliases)
	h.restrict(what, func(r *rule) bool { return h.isShell(r) && r.text.anyCommand(wildcard.matches, texts) })
	unknown := slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return !strings.Contains(text, shell.Unknown) })
	h.suspectCommand(what, unknown)

	d := h.commandDefault(c.Spellings)
	if c.Covered && d.Pattern == "*" {
		d = events.Default{}
	}
	for _, alias := range c.Aliases {
		if seen := h.commandDefault([]string{alias}); seen.Pattern != "*" && seen.Decision != events.Allow && seen.Decision != "" && d.Decision != events.Deny {
			d = seen
		}
	}
	allowed := h.apply(d, what) || c.Covered || h.confined && (d.Decision != events.Ask || d.Pattern == "*") ||
		h.permits(func(r *rule) bool { return h.isShell(r) && r.text.anyCommand(wildcard.matches, c.Spellings) })
	readOnly := c.ReadOnly && (h.bypass && !h.readOnly || h.staysReadOnly(c))
	if h.readOnly && !readOnly {
		h.mustNotWrite(what + ", since it is not known to be read-only")
	}
	if !allowed && !h.approved && (!readOnly || d.Decision == events.Ask) {
		h.want(needs(what), h.commandRule(c), false)
	}
	h.hearPaths(c, allowed || !readOnly, d.Decision == events.Allow && d.Pattern == "*")
}

// commandRule returns the rule that allows one part of a command line.
func (h *hearing) commandRule(c *shell.Command) string {
	typed := c.Spellings[0]
	switch {
	case c.Routine != "" && strings.HasPrefix(typed+" ", c.Routine+" "):
		return "Bash(" + c.Routine + " *)"
	case strings.Contains(typed, shell.Unknown) || typed != strings.TrimSpace(typed) || typed == "":
		return h.exactRule()
	}
	return "Bash(" + escape(typed, escapable) + ")"
}

// suspectCommand asks if one of the texts may turn out to be a restricted command.
func (h *hearing) suspectCommand(what string, texts []string) {
	if len(texts) == 0 {
		return
	}
	h.suspect(what, func(r *rule) bool { return h.isShell(r) && r.text.anyCommand(wildcard.mayMatch, texts) })
	for _, d := range h.defaults {
		if d.Pattern != "*" && inCategory(d, "Bash") && fitsCommand(d.Pattern, wildcard.mayMatch, texts) {
			h.suspectDefault(d, what)
		}
	}
}

// commandDefault returns the entry of aru's map that decides a command.
func (h *hearing) commandDefault(texts []string) events.Default {
	return h.defaults.last("Bash", true, func(pattern string) bool { return fitsCommand(pattern, wildcard.matches, texts) })
}

// fitsCommand tries one of aru's patterns, which also match a command's first words.
func fitsCommand(pattern string, test func(wildcard, string) bool, texts []string) bool {
	return newWildcard(strings.TrimSuffix(pattern, " *")+" *", true).anyCommand(test, texts)
}

// staysReadOnly checks what the text of a read-only command cannot show: that no
// file passes for an option, and that git will use the user's own repository.
func (h *hearing) staysReadOnly(c *shell.Command) bool {
	if c.Git == nil && c.Globs == nil {
		return true
	}
	for _, dir := range c.Dirs {
		if strings.Contains(dir, shell.Unknown) {
			return false
		}
		dir = h.target(h.dir, dir).real
		if top, _ := findRepository(dir); c.Git != nil && top == "" {
			return false
		}
		for _, word := range c.Globs {
			paths, all := h.expand(dir, word)
			if !all || slices.ContainsFunc(paths, func(path string) bool { return path != word.Text && strings.HasPrefix(path, "-") }) {
				return false
			}
		}
	}
	return true
}
