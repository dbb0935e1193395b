// Package retryafter reads the Retry-After header of an HTTP response.
package retryafter

import (
	"net/http"
	"strconv"
	"time"
)

// longest keeps a very large number from overflowing into no pause at all.
const longest = 365 * 24 * time.Hour

// Parse returns the pause that a number of seconds or a date asks for. It is
// zero for a time that has passed, and for any other text.
func Parse(value string) time.Duration {
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, longest.Seconds()) * float64(time.Second))
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(time.Until(date), 0)
	}
	return 0
}
