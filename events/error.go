package events

import (
	"errors"
	"fmt"
)

// A Code names a kind of error. It is stable, where messages are not.
type Code string

// Codes of failed requests and refused tool calls.
const (
	CodeInvalid       Code = "invalid" // bad usage, settings or arguments
	CodeNotFound      Code = "not_found"
	CodeConflict      Code = "conflict"
	CodeDenied        Code = "denied"
	CodeNeedsApproval Code = "needs_approval" // nobody was there to ask
	CodeLimit         Code = "limit"
	CodeUnavailable   Code = "unavailable"
	CodeTimeout       Code = "timeout"
	CodeCancelled     Code = "cancelled"
	CodeInterrupted   Code = "interrupted" // verboo died meanwhile
	CodeMaxTurns      Code = "max_turns"
	CodeBudget        Code = "max_budget_usd"
)

// Codes of failed model requests.
const (
	CodeTransient Code = "transient" // worth another try: rate limit, 5xx, cut or stalled stream
	CodeOverflow  Code = "overflow"  // the conversation does not fit the window
	CodeQuota     Code = "quota"
	CodeAuth      Code = "auth"
	CodeRejected  Code = "rejected"
)

// An Error keeps its code across the bus.
type Error struct {
	Code    Code   `json:"code,omitempty"`
	Message string `json:"message"`
	// RetryAfterMs is the pause that a provider asked for.
	RetryAfterMs int64 `json:"retry_after_ms,omitempty"`
	// ContextWindow is the real window, when an overflow reveals it.
	ContextWindow int `json:"context_window,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Errorf formats an Error.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// CodeOf returns the code in err's chain, or "".
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}
