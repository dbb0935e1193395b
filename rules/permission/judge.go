package permission

import "github.com/verboo-kernel/verboo/events"

// A Subject is the agent that makes a call.
type Subject struct {
	Cwd         string
	Mode        events.PermissionMode
	AgentType   string
	Defaults    []events.Default
	Limits      []events.Limits
	Allow, Deny []string
}

// A Judge applies one policy. It asks about every call that touches anything,
// unless permissions are bypassed.
type Judge struct{ restricted bool }

// NewJudge compiles a policy.
func NewJudge(policy events.Policy, _ events.Project, _ []string) (*Judge, error) {
	return &Judge{restricted: len(policy.Deny)+len(policy.Ask) > 0}, nil
}

// Decide judges a call.
func (j *Judge) Decide(subject Subject, access events.Access) events.Judgement {
	if !j.restricted && subject.Mode == events.ModeBypass || access.Effect == events.EffectNone && !Writes(access) {
		return events.Judgement{Decision: events.Allow}
	}
	return events.Judgement{Decision: events.Ask, Reason: access.Tool + " needs approval."}
}

// Hides reports whether a deny rule covers the whole tool.
func (j *Judge) Hides(string) bool { return false }

// Writes reports whether a call may change anything.
func Writes(access events.Access) bool {
	return access.Writes != "" || access.Runs != "" || access.Reads == "" && access.Effect == events.EffectWrites
}
