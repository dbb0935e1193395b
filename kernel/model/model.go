// Package model makes requests to models dependable: it caps how many are open,
// times out stalled ones, and retries what is worth retrying.
package model

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/verboo-kernel/verboo/events"
)

const (
	firstPause   = 500 * time.Millisecond
	longestPause = 30 * time.Second
	// A provider that asks for a longer pause than this has, in effect, said no.
	longestRetryAfter = 5 * time.Minute
)

// A Catalog knows the models and holds their keys.
type Catalog interface {
	// Resolve finds a model by name or alias; "" is the default one.
	Resolve(name string) (events.Model, error)
	// Tier finds the model for a tier, given the session's.
	Tier(name, sessionModel string) (events.Model, error)
	Open(events.Model) events.Conversation
}

// A Client sends the requests of all sessions.
type Client struct {
	Catalog

	mu    sync.Mutex
	slots map[string]chan struct{} // by provider
}

// NewClient returns a client for the models in a catalogue.
func NewClient(c Catalog) *Client { return &Client{Catalog: c, slots: map[string]chan struct{}{}} }

// Find resolves a name, an alias or a tier.
func (c *Client) Find(name, sessionModel string) (events.Model, error) {
	m, err := c.Resolve(name)
	if err != nil {
		if tier, noTier := c.Tier(name, sessionModel); noTier == nil {
			return tier, nil
		}
	}
	return m, err
}

// A Request is one prompt and the callbacks that follow its course.
type Request struct {
	Model        events.Model
	Conversation events.Conversation
	Prompt       events.Prompt
	Progress     func(events.Delta)
	// Unfinished is told what a failed attempt cost, if the provider said.
	Unfinished func(events.Usage)
	// Retrying is told of each failed attempt that another will follow.
	Retrying func(attempt int, err *events.Error, pause time.Duration)
}

// Send returns the priced completion and how many attempts it made. Its error
// is ctx's cause, or an *events.Error.
func (c *Client) Send(ctx context.Context, r Request) (done events.Completion, attempts int, err error) {
	for attempts = 1; ; attempts++ {
		done, err = c.attempt(ctx, r)
		if r.Model.Price != nil {
			done.Usage.CostUSD = r.Model.Price.Cost(done.Usage)
		}
		if err == nil {
			return done, attempts, nil
		}
		if done.Usage.Tokens() > 0 {
			r.Unfinished(done.Usage)
		}
		if ctx.Err() != nil {
			return done, attempts, context.Cause(ctx)
		}
		failure, ok := errors.AsType[*events.Error](err)
		if !ok {
			failure = events.Errorf(events.CodeRejected, "%v", err)
		}
		pause := pauseAfter(attempts, failure)
		if failure.Code != events.CodeTransient || attempts >= r.Model.Attempts || pause > longestRetryAfter {
			return done, attempts, failure
		}
		r.Retrying(attempts, failure, pause)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return done, attempts, context.Cause(ctx)
		}
	}
}

func pauseAfter(attempt int, failure *events.Error) time.Duration {
	if failure.RetryAfterMs > 0 {
		return time.Duration(failure.RetryAfterMs) * time.Millisecond
	}
	pause := min(firstPause<<min(attempt-1, 10), longestPause)
	return pause - rand.N(pause/4)
}

func (c *Client) attempt(ctx context.Context, r Request) (events.Completion, error) {
	slots := c.slotsOf(r.Model)
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-ctx.Done():
		return events.Completion{}, ctx.Err()
	}
	limit := time.Duration(r.Model.StallMs) * time.Millisecond
	attempt, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(limit, func() {
		cancel(events.Errorf(events.CodeTransient, "timeout: the reply stalled, with no progress for %v", limit))
	})
	defer stall.Stop()
	done, err := r.Conversation.Send(attempt, r.Prompt, func(d events.Delta) {
		stall.Reset(limit)
		r.Progress(d)
	})
	if err != nil && attempt.Err() != nil {
		err = context.Cause(attempt)
	}
	return done, err
}

func (c *Client) slotsOf(m events.Model) chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.slots[m.Provider] == nil {
		c.slots[m.Provider] = make(chan struct{}, max(m.Concurrency, 1))
	}
	return c.slots[m.Provider]
}
