// Package gate is the one check that every tool call of every agent passes. It
// joins the user's policy with the approvals that they gave for good.
package gate

import (
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/rules/permission"
)

// A Subject is the agent that makes a call.
type Subject = permission.Subject

// A Gate judges calls in one project. It is safe for concurrent use.
type Gate struct {
	policy   events.Policy
	judge    *permission.Judge
	userHome string

	file     string
	saving   sync.Mutex
	approved atomic.Pointer[approvals]
}

// New returns the gate of a project. Writing to a protected path, given relative
// to the project's root, asks as writing to the settings does.
func New(policy events.Policy, project events.Project, protected []string) (*Gate, error) {
	judge, err := permission.NewJudge(policy, project, protected)
	if err != nil {
		return nil, err
	}
	g := &Gate{policy: policy, judge: judge, userHome: project.UserHome, file: filepath.Join(project.StateDir, "approvals.json")}
	saved, err := readApprovals(g.file)
	if err != nil {
		return nil, err
	}
	g.approved.Store(saved)
	return g, nil
}

// Judge says whether the subject may make a call, and why.
func (g *Gate) Judge(subject Subject, access events.Access) events.Judgement {
	subject.Allow = slices.Concat(subject.Allow, g.approved.Load().Agents[subject.AgentType])
	return g.judge.Decide(subject, access)
}

// Resolve returns the file that the gate takes a call's path for.
func (g *Gate) Resolve(cwd, path string) string { return permission.Resolve(cwd, g.userHome, path) }

// Hides reports whether a deny rule covers the whole tool.
func (g *Gate) Hides(tool string) bool { return g.judge.Hides(tool) }

// Policy returns the policy that the gate was made with.
func (g *Gate) Policy() events.Policy { return g.policy }

// Writes reports whether a call may change anything. It does not look at the
// file system.
func Writes(access events.Access) bool { return permission.Writes(access) }
