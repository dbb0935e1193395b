package look

import (
	"fmt"
	"time"

	"github.com/verboo-kernel/verboo/internal/prose"
)

// Dollars shows a cost, and never rounds one down to nothing.
func Dollars(cost float64) string {
	if cost > 0 && cost < 0.005 {
		return "<$0.01"
	}
	return fmt.Sprintf("$%.2f", cost)
}

// Elapsed shows a time in its two largest units.
func Elapsed(d time.Duration) string {
	s := max(0, int(d.Seconds()))
	switch {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm %02ds", s/60, s%60)
	}
	return fmt.Sprintf("%dh %02dm", s/3600, s/60%60)
}

// Ago shows an age in its largest unit.
func Ago(d time.Duration) string {
	switch {
	case d < time.Minute:
		return "just now"
	case d < time.Hour:
		return prose.Count(int(d.Minutes()), "minute") + " ago"
	case d < 48*time.Hour:
		return prose.Count(int(d.Hours()), "hour") + " ago"
	}
	return prose.Count(int(d.Hours()/24), "day") + " ago"
}
