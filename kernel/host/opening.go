package host

import (
	"context"
	"os"
	"time"

	"github.com/verboo-kernel/verboo/events"
)

// Patience is how long a start waits for a foreign plugin that names no limit.
const Patience = 2 * time.Second

var errLate = events.Errorf(events.CodeTimeout,
	"timeout: it took over %v, and is not waited for until it is quicker or sets timeout_ms", Patience)

// opening makes a call that a session's start waits for. A foreign plugin that
// outlasts Patience is marked as late in that offer. It is then still asked, but
// not waited for, by any process, until it has answered in time.
func opening[Request, Result any](ctx context.Context, p *plugin, offer string, limitMs int64, verb events.Verb[Request, Result], request Request) (none Result, err error) {
	if p.source.LateMark == nil || limitMs != 0 {
		return call(ctx, p, timeout(limitMs, callTimeout), verb, request)
	}
	mark := p.source.LateMark(offer)
	_, err = os.Stat(mark)
	wasLate := err == nil
	var result Result
	var fault error
	answered := make(chan struct{})
	p.host.background.Go(func() {
		defer close(answered)
		asked := time.Now()
		if result, fault = call(p.ctx, p, callTimeout, verb, request); fault == nil && wasLate && time.Since(asked) < Patience {
			_ = os.Remove(mark)
		}
	})
	if wasLate {
		return none, errLate
	}
	select {
	case <-answered:
		return result, fault
	case <-ctx.Done():
		return none, context.Cause(ctx)
	case <-time.After(Patience):
		_ = os.WriteFile(mark, nil, 0o600) // or the next start waits again
		return none, errLate
	}
}
