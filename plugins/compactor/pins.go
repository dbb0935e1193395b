package compactor

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

func (p *plugin) pin(ctx context.Context, host *sdk.Host, call events.CommandCall) (events.CommandResult, error) {
	j, err := p.begin(ctx, host, call.Scope)
	if err != nil {
		return events.CommandResult{}, err
	}
	note, pins := strings.TrimSpace(call.Text), j.state().pins
	switch {
	case note == "" && len(pins) == 0:
		return events.CommandResult{Output: "Nothing is pinned. /pin NOTE keeps a note word for word through compaction."}, nil
	case note == "" || slices.Contains(pins, note):
		return events.CommandResult{Output: numbered(pins)}, nil
	}
	history, err := j.outline(ctx)
	if err != nil {
		return events.CommandResult{}, err
	}
	if room := linesOf(history.ContextWindow).summary; events.EstimateTokens(len(numbered(pins))+len(note)) > room {
		return events.CommandResult{}, events.Errorf(events.CodeLimit, "pinned notes may take %s tokens in all; shorten this one, or /unpin another", prose.Tokens(room))
	}
	err = j.changePins(ctx, notePinned, note, "The user pinned this note. It holds until they unpin it:\n")
	return events.CommandResult{Output: fmt.Sprintf("Pinned as note %d.", len(pins)+1)}, err
}

func (p *plugin) unpin(ctx context.Context, host *sdk.Host, call events.CommandCall) (events.CommandResult, error) {
	j, err := p.begin(ctx, host, call.Scope)
	if err != nil {
		return events.CommandResult{}, err
	}
	pins := j.state().pins
	n, err := strconv.Atoi(strings.TrimSpace(call.Text))
	if err != nil || n < 1 || n > len(pins) {
		return events.CommandResult{}, events.Errorf(events.CodeInvalid, "/unpin needs the number of a note; /pin lists them")
	}
	err = j.changePins(ctx, noteUnpinned, pins[n-1], "The user unpinned this note. It no longer holds:\n")
	return events.CommandResult{Output: "Unpinned: " + pins[n-1]}, err
}

// changePins records a change to the pins, and has the model read it at its next step.
func (j *job) changePins(ctx context.Context, name events.Name, note, preface string) error {
	if err := j.record(ctx, events.Event{Name: name, Prompt: note}); err != nil {
		return err
	}
	_, err := j.host.Send(ctx, events.SendRequest{Ref: j.scope.Ref, Text: preface + note, Quiet: true})
	return err
}

func (p *plugin) recapPins(ctx context.Context, host *sdk.Host, call events.ContextCall) (string, error) {
	j, err := p.begin(ctx, host, call.Scope)
	if err != nil || len(j.state().pins) == 0 {
		return "", err
	}
	return "The user's pinned notes, word for word. They still hold:\n" + numbered(j.state().pins), nil
}

func numbered(pins []string) string {
	items := make([]string, len(pins))
	for i, pin := range pins {
		items[i] = fmt.Sprintf("%d. %s", i+1, pin)
	}
	return strings.Join(items, "\n")
}
