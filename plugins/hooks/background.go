package hooks

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// lingering is how long a session that ends waits for its async hooks.
const lingering = 5 * time.Second

// background owns the async hooks, which outlive the guard that started them.
type background struct {
	ctx  context.Context
	stop context.CancelFunc

	mu   sync.Mutex
	open map[chan struct{}]string // each hook's end, and its session
}

func newBackground() *background {
	ctx, stop := context.WithCancel(context.Background())
	return &background{ctx: ctx, stop: stop, open: map[chan struct{}]string{}}
}

func (b *background) run(ctx context.Context) {
	<-ctx.Done()
	b.stop()
	for done := range b.snapshot() {
		<-done
	}
}

func (b *background) snapshot() map[chan struct{}]string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.open)
}

// start runs a hook that can decide nothing. Its context reaches the agent's next step.
func (b *background) start(host *sdk.Host, agent events.Ref, ask func(context.Context) answer) {
	done := make(chan struct{})
	b.mu.Lock()
	defer b.mu.Unlock()
	b.open[done] = agent.SessionID
	go func() {
		a := ask(b.ctx)
		a.show(b.ctx, host, agent)
		if a.Context != "" {
			_, _ = host.Send(b.ctx, events.SendRequest{Ref: agent, Text: a.Context, Quiet: true}) // the agent may be gone
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.open, done)
		close(done)
	}()
}

// guard gives the async hooks of a short run the time to finish.
func (b *background) guard() sdk.Guard {
	return sdk.Guard{
		Guard: events.Guard{Events: []events.Name{events.SessionEnd}, Order: order + 1},
		Judge: func(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
			waiting, cancel := context.WithTimeout(ctx, lingering)
			defer cancel()
			for done, session := range b.snapshot() {
				if session != e.SessionID {
					continue
				}
				select {
				case <-done:
				case <-waiting.Done():
					host.Show(ctx, e.Ref, events.SlotNotice, fmt.Sprintf("An async hook was still running %v after the session's end.", lingering))
					return events.Verdict{}, nil
				}
			}
			return events.Verdict{}, nil
		},
	}
}
