package undo

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// A span is the time in which one call ran, in nanoseconds.
type span struct{ from, to int64 }

type spans []span

func (s spans) cover(fileTime int64) bool {
	return slices.ContainsFunc(s, func(call span) bool { return latest(fileTime) >= call.from && fileTime <= call.to })
}

// writingCalls reads from the journals when the turn's writing tools ran. A
// span starts once the user has approved the call, and lasts until the result is
// recorded, so it includes a hook that formats the file. A call that a crash
// interrupted has no known end, and so no span.
func (d *lockedSession) writingCalls(ctx context.Context, turn string) (calls spans, err error) {
	agents, err := d.host.List(ctx, d.main)
	if err != nil {
		return nil, err
	}
	if d.cursors == nil {
		d.cursors = map[string]int64{}
	}
	for _, agent := range agents {
		if agent.AgentID != events.MainAgent && agent.RootTaskID != turn {
			continue
		}
		started := map[string]int64{}
		request := events.JournalRequest{
			Ref: agent.Ref, Cursor: d.cursors[agent.AgentID],
			Names:  []events.Name{events.PreToolUse, events.PostToolUse, events.PostToolUseFailure},
			Filter: "writes && root_task_id == " + strconv.Quote(turn),
		}
		for more := true; more; {
			page, err := sdk.Request(ctx, d.host.Client, events.ReadJournal, request)
			if err != nil {
				return nil, err
			}
			for _, e := range page.Events {
				if e.Name == events.PreToolUse {
					started[e.ToolUseID] = e.Time.UnixNano()
				} else if from, ok := started[e.ToolUseID]; ok && e.Outcome != events.Unknown {
					calls = append(calls, span{from + int64(e.ApprovalMs*float64(time.Millisecond)), e.Time.UnixNano()})
				}
			}
			request.Cursor, more = page.Cursor, page.More
		}
		d.cursors[agent.AgentID] = request.Cursor
	}
	return calls, nil
}

// turnGoesOn reports whether a stand-in, or the agent that it stands for, has
// yet to complete. Being unsettled is not enough, since no event follows that.
func (d *lockedSession) turnGoesOn(ctx context.Context, completed *events.Event) (bool, error) {
	agents, err := d.host.List(ctx, d.main)
	for _, agent := range agents {
		if !agent.Running || agent.Depth > 0 || agent.TaskID == completed.TaskID {
			continue
		}
		request := events.JournalRequest{Ref: agent.Ref, Names: []events.Name{events.TaskCompleted}, Filter: "task_id == " + strconv.Quote(agent.TaskID)}
		working := true
		for _, err := range d.host.Journal(ctx, request) {
			working = false
			if err != nil {
				return false, err
			}
		}
		if working {
			return true, nil
		}
	}
	return false, err
}
