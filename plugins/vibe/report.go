package vibe

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/internal/workers"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const maxFilesNamed = 40

func title(w events.Agent) string {
	return fmt.Sprintf("%s [%s] %s", w.AgentID, cmp.Or(w.Options[tierOption], w.Model), firstLine(w.Subject))
}

// status reads "w1 [fast] auth-migrate — done (48s)".
func status(w events.Agent) string {
	took := time.Since(w.Started)
	if !w.Running && w.Result != nil {
		took = time.Duration(w.Result.DurationMs) * time.Millisecond
	}
	return fmt.Sprintf("%s — %s (%s)", title(w), workers.State(w), took.Round(time.Second))
}

// gist is the start of what a finished worker said, or of why it failed.
func gist(w events.Agent) string {
	if w.Running || w.Result == nil {
		return ""
	}
	return ": " + firstLine(cmp.Or(w.Result.Error, w.Result.LastAssistantMessage, "no report"))
}

func firstLine(text string) string { return clip.Line(text, 120) }

func describe(changes workers.Changes, dir string) string {
	var names []string
	for _, path := range changes.Files[:min(len(changes.Files), maxFilesNamed)] {
		name, _ := pathname.Below(dir, path)
		names = append(names, name)
	}
	text := "changed: " + cmp.Or(strings.Join(names, ", "), "no file")
	if more := len(changes.Files) - len(names); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	if changes.Unclear > 0 {
		text += fmt.Sprintf(" (and ran %s that may have changed others)", prose.Count(changes.Unclear, "command"))
	}
	return text
}

// addChanges puts the facts beside a worker's claims, however its report travels.
func addChanges(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	all, err := host.List(ctx, e.Ref)
	if err != nil {
		return events.Verdict{}, err
	}
	changes, err := workers.Changed(ctx, host, all, events.Ref{SessionID: e.SessionID, AgentID: cmp.Or(e.StandsFor, e.AgentID)})
	return events.Verdict{Context: "By its journal, it " + describe(changes, e.Cwd)}, err
}
