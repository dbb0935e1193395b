package app

import (
	"time"

	tea "charm.land/bubbletea/v2"
)

// quietTime is how long the keyboard must rest before a key can answer.
const quietTime = 500 * time.Millisecond

// A keyRest tells whether the keyboard has rested, so that a key that was typed
// ahead answers no question.
type keyRest struct {
	rested bool
	// answered is set from an answer until the next rest: a key in that time is
	// meant for the next question, and is no typing.
	answered bool
	restarts int // only the latest one's timer counts
}

// restart begins the quiet time anew.
func (r *keyRest) restart() tea.Cmd {
	r.rested = false
	r.restarts++
	restarts := r.restarts
	return after(quietTime, func() tea.Cmd {
		if r.restarts == restarts {
			r.rested, r.answered = true, false
		}
		return nil
	})
}
