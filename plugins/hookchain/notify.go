package hookchain

import (
	"cmp"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/rules/chain"
)

// A notifyRequest is the Data of an event at notifyPoint. Its Outline is the
// wording without anything that people, models and tools wrote.
type notifyRequest struct {
	Team       string   `json:"team"`
	Recipients []string `json:"recipients"`
	wording
	Outline wording `json:"outline"`
	RuleID  string  `json:"rule_id"`
	Flush   bool    `json:"flush,omitempty"` // the session's last flush is over
	DryRun  bool    `json:"dry_run,omitempty"`
}

type wording struct {
	Summary string `json:"summary"`
	Message string `json:"message"`
}

// notification fills an action's templates, or else says what the team needs to know.
func notification(rule *chain.Rule, a *chain.Action, e *events.Event) wording {
	summary, message := strings.TrimSuffix(headline(e)+": "+e.TaskSubject, ": "), "Rule "+rule.ID+" fired in session "+e.SessionID+"."
	if e.Name == chain.Settled {
		message = cmp.Or(e.Text, message)
	}
	if e.Error != "" {
		message += "\n\n" + clip.Ends(e.Error, errorBytes)
	}
	if a.Summary != "" {
		summary = chain.Fill(a.Summary, rule, e)
	}
	if a.MessageTemplate != "" {
		message = chain.Fill(a.MessageTemplate, rule, e)
	}
	return wording{line(summary), message}
}

// headline says what happened, for people who do not know the events' names.
func headline(e *events.Event) string {
	switch e.Name {
	case chain.Settled:
		return map[string]string{chain.Recovered: "Recovered", chain.GaveUp: "Gave up", chain.Suppressed: "Failed, and not retried"}[e.TaskStatus]
	case events.TaskCompleted:
		return cmp.Or(map[events.Outcome]string{events.Success: "Done", events.Failed: "Failed", events.Timeout: "Timed out"}[e.Outcome], "Interrupted")
	case events.PostToolUseFailure:
		return e.ToolName + " failed"
	}
	return describe(e)
}

// bare leaves out of an event all that people, models and tools wrote.
func bare(e *events.Event) *events.Event {
	return &events.Event{
		ID: e.ID, Time: e.Time, Name: e.Name, Scope: events.Scope{Ref: e.Ref, TaskID: e.TaskID},
		Outcome: e.Outcome, TaskStatus: e.TaskStatus, ErrorCode: e.ErrorCode, ToolName: e.ToolName,
	}
}
