package permission

import (
	"cmp"
	"fmt"
	"slices"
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
	var err error
	if j.allow, err = j.compile(policy.Allow, false); err != nil {
		return nil, err
	}
	if j.ask, err = j.compile(policy.Ask, true); err != nil {
		return nil, err
	}
	if j.deny, err = j.compile(policy.Deny, true); err != nil {
		return nil, err
	}
	return j, nil
}

func (j *Judge) compile(sources []events.Rule, restricts bool) (all []*rule, err error) {
	for _, source := range sources {
		compiled, err := j.newRules(source, restricts)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", cmp.Or(source.Source, "permissions"), err)
		}
		all = append(all, compiled...)
	}
	return all, nil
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
