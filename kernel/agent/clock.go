package agent

import (
	"time"
)

// A clock is a time limit that can be paused. A nil clock never rings.
type clock struct {
	timer *time.Timer
	due   time.Time
}

func startClock(limit time.Duration, ring func()) *clock {
	return &clock{time.AfterFunc(limit, ring), time.Now().Add(limit)}
}

func (c *clock) pause() (resume func()) {
	if c == nil || !c.timer.Stop() {
		return func() {}
	}
	left := time.Until(c.due)
	return func() {
		c.due = time.Now().Add(left)
		c.timer.Reset(left)
	}
}
