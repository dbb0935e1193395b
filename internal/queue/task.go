package queue

import (
	"crypto/rand"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/rules/permission"
)

// A Task is the payload of a submission. It never changes.
type Task struct {
	Version int    `json:"version,omitempty"`
	Prompt  string `json:"prompt"`
	Verify  string `json:"verify,omitempty"`
	Agent   string `json:"agent,omitempty"`
	Model   string `json:"model,omitempty"`
	// After are tasks, submitted earlier, that must succeed first.
	After    []string `json:"after,omitempty"`
	Worktree bool     `json:"worktree,omitempty"`

	// These can only narrow what the node allows.
	PermissionMode events.PermissionMode `json:"permission_mode,omitempty"`
	Deny           []string              `json:"deny,omitempty"`
	MaxTurns       int                   `json:"max_turns,omitempty"`
	TimeoutMs      int64                 `json:"timeout_ms,omitempty"`
	Budget

	// Commit is where a task on a hub starts. Bundle is the object that holds
	// it, if the repository's remote does not.
	Commit string `json:"commit,omitempty"`
	Bundle string `json:"bundle,omitempty"`
}

// A Budget bounds what a task spends. Zero is no limit.
type Budget struct {
	USD    float64 `json:"budget_usd,omitempty"`
	Tokens float64 `json:"budget_tokens,omitempty"`
}

// NewID returns an id for a task that was given none.
func NewID() string { return strings.ToLower(rand.Text()[:10]) }

// CheckID refuses an id that cannot be part of a subject or a branch's name, or reads as a flag.
func CheckID(id string) error {
	if !events.IsName(id) || id[0] == '-' {
		return events.Errorf(events.CodeInvalid, "a task's id is up to 64 letters, digits, - and _, with no - first, not %q", id)
	}
	return nil
}

func (t *Task) check() error {
	invalid := func(format string, args ...any) error { return events.Errorf(events.CodeInvalid, format, args...) }
	hash, _ := regexp.MatchString(`^([0-9a-f]{40}|[0-9a-f]{64})?$`, t.Commit)
	switch {
	case t.Version > formatVersion:
		return invalid("the task has version %d, and this verboo reads version %d", t.Version, formatVersion)
	case strings.TrimSpace(t.Prompt) == "":
		return invalid("the task has no prompt")
	case t.Verify != "" && strings.TrimSpace(t.Verify) == "":
		return invalid("the task's verify command is blank")
	case t.PermissionMode != "" && !slices.Contains(events.PermissionModes, t.PermissionMode):
		return invalid("there is no permission mode %q", t.PermissionMode)
	case t.MaxTurns < 0 || t.TimeoutMs < 0 || t.USD < 0 || t.Tokens < 0:
		return invalid("a task's limits cannot be negative")
	case !hash:
		return invalid("a task's commit must be a full hash, not %q", t.Commit)
	}
	for _, rule := range t.Deny {
		if err := permission.CheckRule(rule); err != nil {
			return invalid("%v", err)
		}
	}
	for _, id := range t.After {
		if err := CheckID(id); err != nil {
			return err
		}
	}
	return nil
}

// An Entry is a task with all that the queue knows of it.
type Entry struct {
	ID        string    `json:"id"`
	Submitted time.Time `json:"submitted"`
	Task      Task      `json:"task"`
	State
	// Sealed is set if whoever submitted the task owns the server.
	Sealed bool `json:"-"`

	sequence uint64
	fault    error // of a payload that is no valid task
}
