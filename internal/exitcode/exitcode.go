// Package exitcode has the statuses with which a headless run or a queued task ends.
package exitcode

import "github.com/verboo-kernel/verboo/events"

// The statuses other than success.
const (
	Failed     = 1
	Usage      = 2 // bad flags, settings or input
	Unapproved = 3 // the task ended well, but a call lacked approval
	Cancelled  = 130
)

// Of returns the status for an error that kept a task from running.
func Of(err error) int {
	switch events.CodeOf(err) {
	case events.CodeInvalid, events.CodeNotFound:
		return Usage
	case events.CodeCancelled:
		return Cancelled
	}
	return Failed
}

// OfTask returns the status for a TaskCompleted event.
func OfTask(e *events.Event) int {
	switch {
	case e.Outcome == events.Success:
		return 0
	case e.Outcome == events.Cancelled:
		return Cancelled
	case e.ErrorCode == events.CodeInvalid && e.Turns == 0:
		return Usage
	}
	return Failed
}
