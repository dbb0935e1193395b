package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/cmd/verboo/internal/console"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/internal/queue"
)

const logPause = 200 * time.Millisecond

func (t *tasks) list(ctx context.Context, q *queue.Queue, _ string) error {
	all, err := q.List(ctx)
	switch {
	case err != nil:
		return err
	case t.asJSON:
		return console.PrintJSON(all)
	case len(all) == 0:
		console.Say("there are no tasks")
		return nil
	}
	rows := []string{"ID\tSTATUS\tSUBMITTED\tCOST\tSUBJECT"}
	for _, e := range all {
		subject := strings.ReplaceAll(clip.Line(e.Task.Prompt, 70), "\t", " ")
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t$%.2f\t%s",
			e.ID, e.Status, e.Submitted.Local().Format("2006-01-02 15:04"), e.Result.Usage.CostUSD, subject))
	}
	console.Print(prose.Table(rows))
	return nil
}

func (t *tasks) show(ctx context.Context, q *queue.Queue, id string) error {
	e, err := q.Get(ctx, id)
	if err != nil {
		return err
	}
	if t.asJSON {
		return console.PrintJSON(e)
	}
	var text strings.Builder
	field := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&text, "%-11s%s\n", name, strings.ReplaceAll(strings.TrimSpace(value), "\n", "\n           "))
		}
	}
	at := func(name string, moment time.Time) {
		if !moment.IsZero() {
			field(name, moment.Local().Format(time.DateTime))
		}
	}
	field("ID", e.ID)
	field("Status", string(e.Status))
	field("Prompt", e.Task.Prompt)
	field("Verify", e.Task.Verify)
	field("Agent", e.Task.Agent)
	field("After", strings.Join(e.Task.After, ", "))
	field("Commit", e.Task.Commit)
	at("Submitted", e.Submitted)
	at("Started", e.Started)
	at("Ended", e.Ended)
	if e.Status == queue.Postponed {
		at("Goes on", e.Result.RetryAt)
	}
	if e.Attempt > 0 {
		field("Attempt", fmt.Sprintf("%d, on %s", e.Attempt, e.Node))
		field("Session", e.Session)
	}
	if e.Result.Usage.CostUSD > 0 {
		field("Cost", fmt.Sprintf("$%.2f", e.Result.Usage.CostUSD))
	}
	field("Error", e.Result.Error)
	field("Answer", e.Result.Answer)
	if e.Result.Bundle != "" {
		field("Changes", `"verboo task fetch" makes them the branch verboo/`+e.ID)
	}
	console.Print(text.String())
	return nil
}

// printLog starts again if the task does, on another node.
func printLog(ctx context.Context, q *queue.Queue, id string, follow bool) error {
	for r := (queue.LogRequest{Queue: q.Name}); ; {
		e, err := q.Get(ctx, id)
		if err != nil {
			return err
		}
		if e.Session != r.Session {
			r.Session, r.Cursor = e.Session, 0
		}
		for more := r.Session != ""; more && err == nil; {
			var page queue.LogPage
			if page, err = queue.Ask(ctx, q.Store, e.Node, queue.ReadLog, r); err == nil {
				console.Print(page.Text)
				more, r.Cursor = page.Cursor > r.Cursor, max(r.Cursor, page.Cursor)
			}
		}
		if last := !follow || e.Status.Final(); last || err != nil && events.CodeOf(err) != events.CodeUnavailable {
			if r.Session == "" {
				console.Say("task " + id + " has not run")
			}
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(logPause):
		}
	}
}
