package permission

import (
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/verboo-kernel/verboo/events"
)

// A use is how a call reaches a path.
type use struct {
	reads, writes bool
	content       bool // it reads more than the name
	declared      bool // it is the tool's own argument, and not a command's
	approved      bool // the command is, so only a restriction can object
	// through says how a command comes to a path that it does not name.
	through  string
	doubtful bool // it may not come to it at all
}

func (u use) verb() string {
	if u.writes {
		return "writing "
	}
	return "reading "
}

// binds reports whether a deny or ask rule is about such a use of paths.
func (h *hearing) binds(r *rule, u use) bool {
	switch {
	case u.declared && r.names(h.Tool):
		return true
	case r.is("Read"):
		return u.reads || r.spec != ""
	}
	return u.writes && (r.is("Edit") || r.is("Write") && r.spec != "")
}

// grants is the same for an allow rule. Claude Code ignores Write(path).
func (h *hearing) grants(r *rule, u use) bool {
	return u.writes && r.is("Edit") || !u.writes && r.is("Read") || u.declared && r.names(h.Tool) && !r.is("Write")
}

// hearPath judges one use of a path.
func (h *hearing) hearPath(t target, u use) {
	what := u.verb() + h.show(t.real) + u.through
	all, names := h.allNames(t), h.realNames(t)
	restricts := func(r *rule) bool { return h.binds(r, u) && r.covers(all) }
	d := h.pathDefault(all, names, u)
	confined := h.confined && !u.declared
	if u.doubtful {
		h.suspect(what, restricts)
		h.suspectDefault(d, what)
	} else if h.restrict(what, restricts) && h.denial != "" {
		return
	}
	allowed := !u.doubtful && h.apply(d, what) || u.approved || h.approved || confined
	if u.writes && h.readOnly {
		if !h.writable(t) {
			h.mustNotWrite(what)
		}
		return
	}
	if h.bypass || h.spelledOut && !u.declared {
		return
	}

	granted := func(r *rule) bool { return h.grants(r, u) && r.covers(names) }
	wanted := func() string {
		switch {
		case u.writes && (u.declared || !u.approved):
			return h.pathRule("Edit", t)
		case u.declared:
			return h.pathRule("Read", t)
		}
		return h.exactRule()
	}
	namedByDefault := d.Decision == events.Allow && HasSecretName(d.Pattern)
	if (u.content || u.writes) && !namedByDefault && (isSecret(t.real) || t.spelled != t.real && HasSecretName(t.spelled) && isSecret(t.spelled)) &&
		!h.permits(func(r *rule) bool { return granted(r) && r.namesSecret(names) || r.Text == wanted() }) {
		h.wantSecret(what, wanted(), confined)
	}
	if u.writes && !confined && slices.ContainsFunc([]string{t.real, t.spelled}, h.isSettings) &&
		!h.permits(func(r *rule) bool { return granted(r) && h.namesSettings(r) || r.Text == wanted() }) {
		h.want(needs(what+", which belongs to git or to the settings"), wanted(), true)
	}
	if !allowed && !h.byDefault(t, u, d) && !h.permits(granted) {
		if !h.inProject(t.real) {
			what += ", which is outside the project"
		}
		h.want(needs(what), wanted(), false)
	}
}

// wantSecret asks about a file of secrets. A confined command is refused
// instead, since nobody need be there to answer.
func (h *hearing) wantSecret(what, rule string, confined bool) {
	if what += ", which may hold secrets"; confined {
		h.refuse("The sandbox rules out " + brief(what) + ". Leave that file out.")
		return
	}
	h.want(needs(what), rule, true)
}

// byDefault reports whether the permission mode lets a use of a path through.
func (h *hearing) byDefault(t target, u use, d events.Default) bool {
	if !u.writes {
		// Tools leave their long outputs in the project's state.
		return d.Decision != events.Ask && (h.inProject(t.real) || inside(h.stateDir, t.real))
	}
	// An agent in a worktree is there to leave the user's checkout alone.
	strays := h.worktree != "" && inside(h.root, t.real) && !inside(h.worktree, t.real)
	accepts := h.Mode == events.ModeAcceptEdits || h.Mode == events.ModeSandbox
	if !accepts || !h.inProject(t.real) || strays || d.Decision == events.Ask && d.Pattern != "*" {
		return false
	}
	if h.because == "" {
		h.because = "Edits in the project are accepted."
	}
	return true
}

// writable reports whether a read-only subject may write a path all the same.
func (h *hearing) writable(t target) (ok bool) {
	rest, inProject := below(h.root, h.twin(t.real))
	for _, limits := range h.Limits {
		listed := inProject && slices.ContainsFunc(limits.Writable, func(glob string) bool {
			return doublestar.MatchUnvalidated(filepath.Clean(glob), rest)
		})
		if limits.ReadOnly && !listed {
			return false
		}
		ok = ok || listed
	}
	if ok {
		h.because = "A read-only agent may write this file."
	}
	return ok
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

// suspectDefault is suspect for an entry of aru's map.
func (h *hearing) suspectDefault(d events.Default, what string) {
	if d.Decision == events.Deny {
		h.insist(describe(d) + mayApply(what))
	}
}

// restrictsPaths reports whether anything of the user's may object to such a use.
func (h *hearing) restrictsPaths(u use) bool {
	binds := func(r *rule) bool { return h.binds(r, u) }
	return find(h.denies, binds) != nil || find(h.ask, binds) != nil || h.pathDenial(u).Decision != ""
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

func mayApply(what string) string {
	return " may apply to " + brief(what) + ". That cannot be told in advance: name the command and its paths plainly."
}
