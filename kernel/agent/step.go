package agent

import (
	"cmp"
	"context"
	"sync"

	"github.com/verboo-kernel/verboo/events"
)

// A step is what the calls of one reply share.
type step struct {
	sync    func() error
	writing sync.Mutex
}

// runCalls gives each call exactly one result. Calls that cannot write run at
// once; one that may write, or is ordered, runs alone, after all before it.
func (t *task) runCalls(ctx context.Context, blocks []events.Block) (end *events.Ending, err error) {
	shared := &step{sync: sync.OnceValue(t.journal.Sync)}
	calls := make([]*call, len(blocks))
	var running sync.WaitGroup
	for i, b := range blocks {
		c := t.newCall(events.CallRequest{Name: b.Name, Input: b.Input}, b.ID, "", shared)
		t.calls++
		if t.toolLimit() > 0 && t.calls > t.toolLimit() {
			c.flaw = events.Errorf(events.CodeMaxTurns, "You have used all %d of your tool calls. Reply now with your report: what you did, and what is left.", t.toolLimit())
		} else if b.Broken != "" {
			c.flaw = events.Errorf(events.CodeInvalid, "This call did not run: %s", b.Broken)
		}
		calls[i] = c
		switch {
		case c.event.Writes, c.tool != nil && c.tool.Ordered:
			running.Wait()
			fallthrough
		case len(blocks) == 1:
			_ = c.run(ctx) // the refusal is recorded
		default:
			running.Go(func() { _ = c.run(ctx) })
		}
	}
	running.Wait()
	for _, c := range calls {
		end = cmp.Or(end, c.result.End)
	}
	return end, cmp.Or(context.Cause(ctx), t.journal.Err())
}
