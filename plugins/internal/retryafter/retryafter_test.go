package retryafter

import (
	"net/http"
	"testing"
	"time"
)

func TestParse(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"2": 2 * time.Second, "0.5": 500 * time.Millisecond, "1e30": longest,
		"": 0, "-1": 0, "NaN": 0, "soon": 0, "Mon, 02 Jan 2006 15:04:05 GMT": 0,
	} {
		if got := Parse(value); got != want {
			t.Errorf("%q: got %v, want %v", value, got, want)
		}
	}
	if got := Parse(time.Now().Add(2 * time.Hour).UTC().Format(http.TimeFormat)); got.Round(time.Hour) != 2*time.Hour {
		t.Errorf("a date in two hours gives %v", got)
	}
}
