package undo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/prose"
)

// A prompt is the message that began a turn.
type prompt struct {
	index           int
	taskID, subject string
}

// prompts returns those that the conversation still holds, the latest first.
func (d *lockedSession) prompts(ctx context.Context) (prompts []prompt, mark historyMark, err error) {
	subjects := map[string]string{} // a message may also hold what waited in the inbox
	for e, err := range d.host.Journal(ctx, events.JournalRequest{Ref: d.main, Names: []events.Name{events.TaskStarted}}) {
		if err != nil {
			return nil, mark, err
		}
		subjects[e.TaskID] = e.TaskSubject
	}
	for from := 0; ; {
		page, err := d.host.History(ctx, events.HistoryRequest{Ref: d.main, From: from, Outline: true})
		if err != nil {
			return nil, mark, err
		}
		for i, m := range page.Messages {
			if m.TaskID != "" {
				prompts = append(prompts, prompt{from + i, m.TaskID, clip.Line(subjects[m.TaskID], 70)})
			}
		}
		if from += len(page.Messages); from >= page.Total || len(page.Messages) == 0 {
			slices.Reverse(prompts)
			return prompts, historyMark{page.Version, page.Total}, nil
		}
	}
}

func (d *lockedSession) rewind(ctx context.Context, r *record, argument string) (events.CommandResult, error) {
	prompts, mark, err := d.prompts(ctx)
	if err != nil || argument == "" {
		return events.CommandResult{Output: menu(prompts)}, err
	}
	n, err := strconv.Atoi(argument)
	if err != nil || n < 1 {
		return events.CommandResult{}, errUsage
	}
	if n > len(prompts) {
		return events.CommandResult{}, events.Errorf(events.CodeInvalid,
			"the conversation holds %s; those that were compacted cannot be rewound", prose.Count(len(prompts), "turn"))
	}
	first := prompts[n-1]
	opening, err := d.host.History(ctx, events.HistoryRequest{Ref: d.main, From: first.index, Limit: 1})
	if err != nil {
		return events.CommandResult{}, err
	}
	cut := events.Rewrite{From: first.index, To: mark.Total}
	if err := d.host.Rewrite(ctx, events.RewriteRequest{Ref: d.main, Version: mark.Version, Rewrite: cut}); err != nil {
		return events.CommandResult{}, err
	}
	// Word of an earlier /undo came with the prompt, and is about turns that stay.
	for _, block := range opening.Messages[0].Blocks {
		if block.Source == pluginName {
			d.queueNote(ctx, block.Text)
		}
	}
	kept := slices.IndexFunc(r.Turns, func(t turn) bool {
		return slices.ContainsFunc(prompts[:n], func(p prompt) bool { return p.taskID == t.ID })
	})
	if kept < 0 {
		kept = len(r.Turns)
	}
	o := d.takeBack(r, len(r.Turns)-kept, false)
	r.Undone[len(r.Undone)-1].History = &historyMark{mark.Version + 1, first.index}
	o.preface = fmt.Sprintf("Rewound %s, to before %q.", prose.Count(n, "turn"), first.subject)
	return o.result("Took back"), nil
}

func menu(prompts []prompt) string {
	if len(prompts) == 0 {
		return "There is no turn to rewind."
	}
	lines := []string{"/rewind N goes back to before prompt N:"}
	for i, p := range prompts[:min(len(prompts), 20)] {
		lines = append(lines, fmt.Sprintf("%3d  %s", i+1, p.subject))
	}
	return strings.Join(lines, "\n")
}

// restoreHistory takes back a rewind, if nothing has been said since.
func (d *lockedSession) restoreHistory(ctx context.Context, r *record, left historyMark) error {
	now, err := d.host.History(ctx, events.HistoryRequest{Ref: d.main, Limit: 1, Outline: true})
	if err != nil {
		return err
	}
	if (historyMark{now.Version, now.Total}) != left {
		return errors.New("it has gone on since the rewind")
	}
	if err := d.host.Rewrite(ctx, events.RewriteRequest{Ref: d.main, Version: now.Version, Undo: true}); err != nil {
		return err
	}
	// The view is again what an earlier rewind left, though two versions later.
	for _, earlier := range r.Undone {
		if earlier.History != nil && earlier.History.Version == left.Version-1 {
			earlier.History.Version = now.Version + 1
		}
	}
	return nil
}
