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
	// Secrets and settings are opened only by a rule that is meant for them.
	namedByDefault := d.Decision == events.Allow && HasSecretName(d.Pattern)
	if (u.content || u.writes) && !namedByDefault && t.isSecret() &&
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
	what += ", which may hold secrets"
	if confined {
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

// restrictsPaths reports whether anything of the user's may object to such a use.
func (h *hearing) restrictsPaths(u use) bool {
	binds := func(r *rule) bool { return h.binds(r, u) }
	return find(h.denies, binds) != nil || find(h.ask, binds) != nil || h.pathDenial(u).Decision != ""
}
