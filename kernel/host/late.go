package host

import (
	"context"
	"os"
	"time"

	"github.com/verboo-kernel/verboo/events"
)

// Patience is how long a start waits for a foreign plugin that names no limit.
const Patience = 2 * time.Second

// A wait says how long work stands still for an offer that it can do without.
type wait struct {
	offer   string
	limitMs int64 // the offer's own
	// usual is a foreign plugin's limit if the offer has none. late is the shorter
	// one that applies once the plugin has been too slow.
	usual, late time.Duration
}

// callOrGoOn makes a call whose answer is not vital. A foreign plugin that
// outlasts its limit is marked as late in that offer. It is then still asked, but
// hardly waited for, by any process, until it has answered in time.
func callOrGoOn[Request, Result any](ctx context.Context, p *plugin, w wait, verb events.Verb[Request, Result], request Request) (none Result, err error) {
	if p.source.LateMark == nil || w.limitMs < 0 {
		return call(ctx, p, timeout(w.limitMs, callTimeout), verb, request)
	}
	limit, mark := timeout(w.limitMs, w.usual), p.source.LateMark(w.offer)
	_, err = os.Stat(mark)
	wasLate := err == nil
	var result Result
	var fault error
	answered := make(chan struct{})
	asking, cancel := context.WithCancel(p.ctx)
	p.host.background.Go(func() {
		defer close(answered)
		defer cancel()
		asked := time.Now()
		// The call outlasts the wait, so that it is always the wait that runs out.
		if result, fault = call(asking, p, limit+Patience, verb, request); fault == nil && wasLate && time.Since(asked) < limit {
			_ = os.Remove(mark)
		}
	})
	patience := limit
	if wasLate {
		patience = min(limit, w.late)
	}
	select {
	case <-answered:
		return result, fault
	case <-ctx.Done():
		cancel()
		return none, context.Cause(ctx)
	case <-time.After(patience):
	}
	if wasLate {
		return none, events.Errorf(events.CodeTimeout, "timeout: it took over %v before, and is not waited for until it is quicker or raises timeout_ms", limit)
	}
	_ = os.WriteFile(mark, nil, 0o600) // or the next call waits again
	return none, events.Errorf(events.CodeTimeout, "timeout: it took over %v, and is not waited for until it is quicker or raises timeout_ms", limit)
}
