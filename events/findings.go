package events

// A Finding is the outcome of one check of the user's setup. It holds no secret.
type Finding struct {
	Check  string `json:"check"` // what was looked at, in a word or two
	Health Health `json:"status"`
	Detail string `json:"detail,omitempty"`
	// Remedy says how to mend it, unless all is well.
	Remedy string `json:"remedy,omitempty"`
}

// Health grades a Finding.
type Health string

// Grades.
const (
	Healthy Health = "ok"
	Absent  Health = "absent" // something optional is not there
	Warning Health = "warn"   // verboo runs, but not as it was set up to
	Broken  Health = "fail"
)
