package host

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/verboo-kernel/verboo/events"
)

const (
	// Beyond this backlog, events that are not durable are dropped.
	queueLimit = 1024
	// A durable event that fails this often stays owed until its session resumes.
	deliveryAttempts = 8
)

var errStuck = errors.New("it hung twice on one event")

type subscription struct {
	events.Subscription
	plugin *plugin
	index  int
}

func (s subscription) wants(e *events.Event) bool {
	name := e.Name
	return (slices.Contains(s.Events, name) || name != events.Acknowledged && slices.Contains(s.Events, "*")) && Matches(s.Filter, e)
}

// A Route is the way from one event to the plugins that subscribe to it.
type Route struct {
	plain []*plugin
	// Durable names the plugins that must acknowledge the event, and Holds says
	// whether the agent waits for them.
	Durable []string
	Holds   bool
}

// Route finds the subscribers of e.
func (h *Host) Route(e *events.Event) (r Route) {
	for _, s := range h.Offers().subscriptions {
		switch {
		case s.Passive && !s.plugin.isUp(), !s.wants(e):
		case s.Durable && e.Name != events.Acknowledged:
			r.Holds = r.Holds || s.Holds
			if !slices.Contains(r.Durable, s.plugin.name) {
				r.Durable = append(r.Durable, s.plugin.name)
			}
		case !slices.Contains(r.plain, s.plugin):
			r.plain = append(r.plain, s.plugin)
		}
	}
	return r
}

// Deliver queues e, which must not change any more, and does not wait. done is
// called once for each durable subscriber, from another goroutine.
func (h *Host) Deliver(r Route, e *events.Event, done func(plugin string, handled bool)) {
	for _, p := range r.plain {
		p.enqueue(delivery{event: e})
	}
	for _, name := range r.Durable {
		if p := h.find(name); p != nil {
			p.enqueue(delivery{e, func(handled bool) { done(name, handled) }})
		} else {
			h.background.Go(func() { done(name, false) })
		}
	}
}

type delivery struct {
	event *events.Event
	done  func(handled bool) // nil unless durable
}

// A queue has a goroutine only while it holds something.
type queue struct {
	dropped atomic.Int64

	mu       sync.Mutex
	waiting  []delivery
	draining bool
}

func (p *plugin) enqueue(d delivery) {
	q := &p.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if d.done == nil && len(q.waiting) >= queueLimit {
		q.dropped.Add(1)
		return
	}
	q.waiting = append(q.waiting, d)
	if !q.draining {
		q.draining = true
		p.host.background.Go(p.drain)
	}
}

func (p *plugin) drain() {
	for q := &p.queue; ; {
		q.mu.Lock()
		if len(q.waiting) == 0 {
			q.waiting, q.draining = nil, false
			q.mu.Unlock()
			return
		}
		d := q.waiting[0]
		q.waiting[0], q.waiting = delivery{}, q.waiting[1:]
		q.mu.Unlock()

		if d.done != nil {
			d.done(p.deliverDurable(d.event))
		} else if p.deliver(d.event, false) != nil {
			q.dropped.Add(1)
		}
	}
}

// deliverDurable tries until the plugin has handled e, or there is no hope of that.
func (p *plugin) deliverDurable(e *events.Event) (handled bool) {
	for attempt := 1; ; attempt++ {
		err := p.deliver(e, true)
		if err == nil || p.ctx.Err() != nil {
			return err == nil
		}
		// Or each further event would hold the session up for as long.
		if p.source.Foreign && events.CodeOf(err) == events.CodeTimeout && attempt > 1 {
			p.giveUp(errStuck)
		}
		if attempt == deliveryAttempts || p.status().State == events.PluginFailed || attempt > 1 && events.CodeOf(err) == events.CodeTimeout {
			p.host.Notice(fmt.Sprintf("plugin %s did not handle a %s event, and gets it again when the session resumes: %v", p.name, e.Name, err))
			return false
		}
		time.Sleep(time.Duration(attempt) * firstBackOff)
	}
}

// deliver matches e again, since the plugin's manifest may have changed meanwhile.
func (p *plugin) deliver(e *events.Event, durable bool) error {
	for _, s := range p.host.Offers().subscriptions {
		if s.plugin == p && s.Durable == durable && s.wants(e) {
			if _, err := call(p.ctx, p, callTimeout, events.Deliver, events.EventCall{Index: s.index, Filter: s.Filter, Event: *e}); err != nil {
				return err
			}
		}
	}
	return nil
}

// Drain waits, up to a limit, until every queued event has been handed over.
func (h *Host) Drain(limit time.Duration) {
	var queues sync.WaitGroup
	for _, p := range h.all() {
		p.queue.mu.Lock()
		busy := p.queue.draining
		p.queue.mu.Unlock()
		if busy {
			queues.Add(1)
			// No durable subscriber gets this event. It marks the end of the queue.
			p.enqueue(delivery{&events.Event{Name: events.Acknowledged}, func(bool) { queues.Done() }})
		}
	}
	drained := make(chan struct{})
	h.background.Go(func() { queues.Wait(); close(drained) })
	select {
	case <-drained:
	case <-time.After(limit):
	}
}
