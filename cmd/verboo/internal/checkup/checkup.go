// Package checkup gathers the findings of "verboo doctor", and lays them out.
package checkup

import (
	"fmt"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
)

// A Report is what "verboo doctor --json" prints.
type Report struct {
	Version  string  `json:"version"`
	OK       bool    `json:"ok"`
	Findings []Entry `json:"findings"`
}

// An Entry is a finding and where it comes from: verboo, models, or a plugin.
type Entry struct {
	Source string `json:"source"`
	events.Finding
}

// Add takes a grade that it does not know for a failure.
func (r *Report) Add(source string, findings ...events.Finding) {
	for _, f := range findings {
		if !slices.Contains([]events.Health{events.Healthy, events.Absent, events.Warning}, f.Health) {
			f.Health = events.Broken
		}
		r.Findings = append(r.Findings, Entry{source, f})
	}
}

// Count returns how many findings have a grade.
func (r *Report) Count(health events.Health) (n int) {
	for _, e := range r.Findings {
		if e.Health == health {
			n++
		}
	}
	return n
}

// Text gives each finding a line, and its remedy another.
func (r *Report) Text() string {
	const indent = "\n        "
	var text strings.Builder
	for _, e := range r.Findings {
		lines := e.Source + ": " + e.Check
		if e.Source == Own || e.Source == e.Check {
			lines = e.Check
		}
		if e.Detail != "" {
			lines += ": " + strings.TrimSpace(e.Detail)
		}
		if e.Remedy != "" {
			lines += "\n→ " + e.Remedy
		}
		fmt.Fprintf(&text, "%-8s%s\n", e.Health, strings.ReplaceAll(lines, "\n", indent))
	}
	fmt.Fprintf(&text, "\nverboo %s: %d ok, %d optional and absent, %d to look at, %d failed.",
		r.Version, r.Count(events.Healthy), r.Count(events.Absent), r.Count(events.Warning), r.Count(events.Broken))
	return text.String()
}

// Own is the source of the findings that belong to no plugin.
const Own = "verboo"

// Of passes a check with detail, unless there is an error.
func Of(check, detail string, err error, remedy string) events.Finding {
	if err != nil {
		return events.Finding{Check: check, Health: events.Broken, Detail: err.Error(), Remedy: remedy}
	}
	return events.Finding{Check: check, Health: events.Healthy, Detail: detail}
}

// Notices turns what a run would say at its start into warnings.
func Notices(check string, notices []string) (findings []events.Finding) {
	for _, notice := range notices {
		findings = append(findings, events.Finding{Check: check, Health: events.Warning, Detail: notice, Remedy: "Mend or remove what it names."})
	}
	return findings
}
