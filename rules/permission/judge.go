package permission

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/rules/permission/shell"
)

// A Subject is the agent that makes a call.
type Subject struct {
	// Cwd is its folder. One outside the project's root is taken for a worktree.
	Cwd       string
	Mode      events.PermissionMode
	AgentType string
	// Defaults replace the policy's by category, and lose to its AgentDefaults.
	Defaults []events.Default
	// Limits count for ReadOnly and for Writable, whose globs start at the root.
	Limits []events.Limits
	// Allow and Deny add rules to the policy's.
	Allow, Deny []string
}

// A Judge applies one policy in one project. It is safe for concurrent use.
type Judge struct {
	policy           events.Policy
	allow, ask, deny []*rule
	added            sync.Map // of subjects' rules, by addedKey

	// These hold no links.
	root, cwd, userHome, home, stateDir string
	dirs                                []string
	settings                            func() []string

	givenCwd  string
	protected []string
}

type addedKey struct {
	text      string
	restricts bool
}

// NewJudge compiles a policy. Writing to a protected path, given relative to the
// project's root, asks as writing to the settings does.
func NewJudge(policy events.Policy, project events.Project, protected []string) (*Judge, error) {
	j := &Judge{policy: policy, protected: protected, givenCwd: cmp.Or(project.Cwd, project.Root)}
	realPath := func(path string) string {
		if path == "" {
			return ""
		}
		return Resolve(j.givenCwd, project.UserHome, path)
	}
	j.root, j.cwd = realPath(project.Root), realPath(j.givenCwd)
	j.userHome, j.home, j.stateDir = realPath(project.UserHome), realPath(project.Home), realPath(project.StateDir)
	for _, dir := range policy.Dirs {
		j.dirs = append(j.dirs, realPath(dir))
	}
	j.settings = sync.OnceValue(j.findSettings)
	for list, sources := range map[*[]*rule][]events.Rule{&j.allow: policy.Allow, &j.ask: policy.Ask, &j.deny: policy.Deny} {
		for _, source := range sources {
			compiled, err := j.newRules(source, list != &j.allow)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", cmp.Or(source.Source, "permissions"), err)
			}
			*list = append(*list, compiled...)
		}
	}
	return j, nil
}

// with returns rules and those of a subject that can be read, and the last error.
func (j *Judge) with(rules []*rule, texts []string, restricts bool) (all []*rule, err error) {
	all = slices.Clip(rules)
	for _, text := range texts {
		if compiled, ok := j.added.Load(addedKey{text, restricts}); ok {
			all = append(all, compiled.([]*rule)...)
			continue
		}
		compiled, unreadable := j.newRules(events.Rule{Text: text}, restricts)
		if unreadable != nil {
			err = unreadable
			continue
		}
		j.added.Store(addedKey{text, restricts}, compiled)
		all = append(all, compiled...)
	}
	return all, err
}

// Hides reports whether a deny rule covers the whole tool.
func (j *Judge) Hides(tool string) bool {
	return find(j.deny, func(r *rule) bool { return r.spec == "" && r.names(tool) }) != nil
}

// AccessOf returns what a call with these arguments touches. A tool that reads,
// and is given no path, reads the agent's folder.
func AccessOf(tool events.Tool, arguments map[string]any) events.Access {
	text := func(name string) string {
		value, _ := arguments[name].(string)
		return value
	}
	t := tool.Touches
	access := events.Access{
		Tool: tool.Name, Effect: t.Effect, Confines: t.Confines,
		Reads: text(t.Reads), Writes: text(t.Writes), Runs: text(t.Runs), Reaches: text(t.Reaches), Names: text(t.Names),
	}
	if t.Reads != "" && access.Reads == "" {
		access.Reads = "."
	}
	return access
}

// Writes reports whether a call may change anything, by its text alone.
func Writes(access events.Access) bool {
	return access.Writes != "" || actsFreely(access) || access.Runs != "" && shell.Analyze(access.Runs).Writes()
}

// actsFreely reports whether a call may write without saying where.
func actsFreely(access events.Access) bool {
	return access.Effect != events.EffectReads && access.Effect != events.EffectNone &&
		access.Reads == "" && access.Writes == "" && access.Runs == ""
}

// Decide judges a call.
func (j *Judge) Decide(subject Subject, access events.Access) events.Judgement {
	h := hearing{Judge: j, Subject: subject, Access: access, defaults: j.defaultsFor(subject)}
	h.readOnly = subject.Mode == events.ModePlan || slices.ContainsFunc(subject.Limits, func(l events.Limits) bool { return l.ReadOnly })
	var err error
	if h.denies, err = j.with(j.deny, subject.Deny, true); err != nil {
		return events.Judgement{Decision: events.Deny, Reason: "This agent has a restriction that cannot be read: " + err.Error() + "."}
	}
	h.allows, _ = j.with(j.allow, subject.Allow, false)
	if h.bypass = subject.Mode == events.ModeBypass; h.bypass {
		h.because = "Permissions are bypassed."
	}
	if h.confined = subject.Mode == events.ModeSandbox && access.Confines; h.confined {
		h.because = "The command runs in the sandbox."
	}
	if !h.bypass || h.readOnly || len(h.denies)+len(j.ask)+len(h.defaults) > 0 {
		h.hear()
	}
	return h.judgement()
}

// A hearing gathers the objections to one call. The strictest decides.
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
	firm             bool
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
	text = strings.Join(strings.Fields(strings.ReplaceAll(text[:min(len(text), 4*limit)], shell.Unknown, "…")), " ")
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return text
}
