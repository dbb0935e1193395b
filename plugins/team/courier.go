package team

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	firstPause   = 250 * time.Millisecond // doubles with each round that fails
	longestPause = 5 * time.Minute
	// postGrace lets a request that is under way finish as the plugin stops.
	// Cutting it off could deliver the message twice.
	postGrace = 500 * time.Millisecond
)

func deliveriesMetric() events.Metric {
	return events.Metric{
		Name: "verboo_team_deliveries_total", Type: "counter", Labels: []string{"format", "outcome"},
		Help: "Attempts to deliver a team message to a webhook.",
	}
}

// A courier sends one member's parcels, oldest first. A webhook that is down
// therefore delays nobody else.
type courier struct {
	member *member
	store  store
	woken  chan struct{}

	mu   sync.Mutex
	next time.Time // when the next round starts; zero while one is due or under way
}

func newCourier(m *member, s store) *courier {
	return &courier{member: m, store: s, woken: make(chan struct{}, 1)}
}

func (c *courier) wake() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.next = time.Time{}
	select {
	case c.woken <- struct{}{}:
	default:
	}
}

func (c *courier) triesBefore(deadline time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.next.Before(deadline)
}

func (c *courier) run(ctx context.Context, host *sdk.Host) {
	backoff := firstPause
	for {
		var retry <-chan time.Time
		if pause := c.round(ctx, host, backoff); pause == 0 {
			backoff = firstPause
		} else {
			backoff = min(2*backoff, longestPause)
			retry = time.After(pause)
			c.mu.Lock()
			if len(c.woken) == 0 {
				c.next = time.Now().Add(pause)
			}
			c.mu.Unlock()
		}
		select {
		case <-ctx.Done():
			return
		case <-c.woken:
			backoff = firstPause
		case <-retry:
		}
	}
}

// round sends what it can, and returns the pause before the next round, or zero
// if nothing is left. The member's lock keeps other processes from sending the
// same parcels, and ends with its holder.
func (c *courier) round(ctx context.Context, host *sdk.Host, backoff time.Duration) (pause time.Duration) {
	if !c.store.hasParcels() {
		return 0
	}
	lock := flock.New(filepath.Join(c.store.dir, digest(c.member.Name)+".lock"))
	if held, _ := lock.TryLock(); !held {
		return backoff
	}
	defer lock.Close()

	parcels, _ := c.store.outbox() // flush reports a file that is damaged
	for _, p := range parcels {
		if p.To != c.member.Name || ctx.Err() != nil {
			continue
		}
		if wait := time.Until(p.NotBefore); wait > 0 {
			return wait
		}
		err := c.send(ctx, host, p)
		switch rejected, ok := errors.AsType[*rejection](err); {
		case err == nil:
		case ok && rejected.lasting():
			pause = longestPause // the fault may be this message's, so the next gets its turn
		case ok:
			return max(backoff, rejected.retryAfter)
		default:
			return backoff
		}
	}
	return pause
}

func (c *courier) send(ctx context.Context, host *sdk.Host, p parcel) error {
	posting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(postGrace, cancel) })()

	err := post(posting, c.member, p.message)
	outcome := events.Success
	if err != nil {
		outcome = events.Failed
	}
	// Neither a lost measurement nor a lost note of the error changes what is sent.
	_ = host.Measure(ctx, events.Measurement{
		Name: deliveriesMetric().Name, Value: 1, Labels: map[string]string{"format": string(c.member.Format), "outcome": string(outcome)},
	})
	if err == nil {
		return c.store.remove(p)
	}
	if rejected, ok := errors.AsType[*rejection](err); ok && rejected.retryAfter > 0 {
		p.NotBefore = time.Now().Add(rejected.retryAfter)
	}
	p.LastError = err.Error()
	_ = c.store.save(p)
	return err
}
