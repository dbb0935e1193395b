// Package proctable lists the processes that are running on this machine.
package proctable

// A Process is one that has not exited. A zombie is not listed: where nothing
// reaps orphans, as in many containers, it would seem to run for ever.
type Process struct {
	ID, Parent, Group int
}
