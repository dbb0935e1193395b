package permission

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/rules/permission/shell"
)

// A hearing gathers the objections to one call: each of its hear methods judges
// one part of the call. The strictest objection decides.
type hearing struct {
	*Judge
	Subject
	events.Access
	allows, denies   []*rule
	defaults         defaults
	bypass, readOnly bool
	confined         bool // the system keeps its command within bounds
	place
	entries int // of folders, read so far

	// approved is set if a rule allows the call as a whole, and spelledOut if
	// that is its very command, which lifts the built-in protections too.
	approved, spelledOut bool
	because              string // why it is allowed, if nothing objects

	denial, question string
	firm             bool     // see [events.Judgement]
	final            bool     // no allow rule would settle the question
	wanted           []string // the allow rules that would
}

func (h *hearing) hear() {
	h.hearTool()
	if h.Reads+h.Writes+h.Runs == "" || h.denial != "" {
		return
	}
	h.place = h.locate(h.Cwd)
	if h.Reads != "" {
		h.hearPath(h.target(h.dir, h.Reads), use{reads: true, content: true, declared: true})
	}
	if h.Writes != "" {
		h.hearPath(h.target(h.dir, h.Writes), use{writes: true, declared: true})
	}
	if h.Runs != "" {
		h.hearScript(shell.Analyze(h.Runs))
	}
}

func (h *hearing) judgement() events.Judgement {
	switch {
	case h.denial != "":
		return events.Judgement{Decision: events.Deny, Reason: h.denial}
	case h.question == "":
		return events.Judgement{Decision: events.Allow, Reason: cmp.Or(h.because, "It changes nothing and stays in the project.")}
	case h.final:
		h.wanted = nil
	case h.Runs != "" && slices.Contains(h.wanted, h.exactRule()) && h.Reads+h.Writes == "" && h.Reaches == "":
		h.wanted = []string{h.exactRule()}
	}
	return events.Judgement{Decision: events.Ask, Reason: h.question, Firm: h.firm, Rules: h.wanted}
}

func (h *hearing) refuse(reason string) { h.denial = cmp.Or(h.denial, reason) }

// want asks, unless permissions are bypassed. The rule would allow it.
func (h *hearing) want(reason, rule string, firm bool) {
	if h.bypass {
		return
	}
	if h.question == "" || firm && !h.firm {
		h.question, h.firm = reason, firm
	}
	if !slices.Contains(h.wanted, rule) {
		h.wanted = append(h.wanted, rule)
	}
}

// insist asks in every mode, whatever is allowed.
func (h *hearing) insist(reason string) {
	if !h.final {
		h.question, h.firm, h.final = reason, true, true
	}
}

// restrict applies the deny and ask rules that fit, and reports whether any did.
func (h *hearing) restrict(what string, fits func(*rule) bool) bool {
	if r := find(h.denies, fits); r != nil {
		h.refuse(fmt.Sprintf("%s denies %s.", r, brief(what)))
		return true
	}
	r := find(h.ask, fits)
	if r != nil {
		h.insist(fmt.Sprintf("%s asks before %s.", r, brief(what)))
	}
	return r != nil
}

// suspect asks if a deny or ask rule may fit what cannot be known in advance.
func (h *hearing) suspect(what string, mayFit func(*rule) bool) {
	if r := cmp.Or(find(h.denies, mayFit), find(h.ask, mayFit)); r != nil {
		h.insist(r.String() + mayApply(what))
	}
}

// permits reports whether an allow rule fits.
func (h *hearing) permits(fits func(*rule) bool) bool {
	r := find(h.allows, fits)
	if r != nil && h.because == "" {
		h.because = r.String() + " allows it."
	}
	return r != nil
}

// mustNotWrite refuses a change that a read-only agent is about to make.
func (h *hearing) mustNotWrite(what string) {
	reason := "This agent is read-only"
	if h.Mode == events.ModePlan {
		reason = "Plan mode is read-only"
	}
	reason += ", which rules out " + brief(what) + "."
	for _, limits := range h.Limits {
		if len(limits.Writable) > 0 {
			reason += " It may write only " + strings.Join(limits.Writable, " and ") + "."
			break
		}
	}
	h.refuse(reason)
}

// brief makes a part of a call fit in a sentence.
func brief(text string) string {
	const limit = 160
	return clip.Head(prose.OneLine(strings.ReplaceAll(clip.Head(text, 4*limit), shell.Unknown, "…")), limit)
}

// needs is the reason for an ordinary question.
func needs(what string) string { return "Approval is needed for " + brief(what) + "." }

func mayApply(what string) string {
	return " may apply to " + brief(what) + ". That cannot be told in advance: name the command and its paths plainly."
}
