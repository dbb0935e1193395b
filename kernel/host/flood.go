package host

import (
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/events"
)

const (
	// A foreign plugin may send a burst of messages, which time and the kernel's
	// calls to it refill.
	floodBurst     = 5000
	floodPerSecond = 500
	floodPerCall   = 20
	// Its messages are counted after so many requests, and after so long.
	floodStride   = 500
	floodInterval = 2 * time.Second
)

var errFlood = errors.New("it flooded the bus")

// guardAgainstFlood ends a run that sends more than its share, and returns when the run has
// ended. The bus does the counting, so that the messages it refuses count too.
func (p *plugin) guardAgainstFlood(running *instance) {
	due, requests := make(chan struct{}, 1), 0
	sub, err := p.host.Conn.Subscribe(events.KernelSubject(p.name)+".*", func(*nats.Msg) {
		requests++
		if requests%floodStride == 0 && len(due) == 0 {
			due <- struct{}{}
		}
	})
	if err != nil {
		return // the bus is closed
	}
	defer func() { _ = sub.Unsubscribe() }()
	ticker := time.NewTicker(floodInterval)
	defer ticker.Stop()
	p.calls.Store(0)
	for left, counted, last := int64(floodBurst), int64(0), time.Now(); left >= 0; last = time.Now() {
		select {
		case <-running.alive.Done():
			return
		case <-due:
		case <-ticker.C:
		}
		sent := max(counted, p.host.Bus.Sent(p.name))
		earned := time.Since(last).Milliseconds()*floodPerSecond/1000 + p.calls.Swap(0)*floodPerCall
		left, counted = min(floodBurst, left+earned-(sent-counted)), sent
	}
	p.host.Bus.Revoke(p.name)
	running.kill(errFlood)
}
