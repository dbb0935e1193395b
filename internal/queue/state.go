package queue

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/exitcode"
	"github.com/verboo-kernel/verboo/internal/wire"
)

// A Status is where a task is in its life.
type Status string

// Statuses. A task reaches one of the last three, once, and keeps it.
const (
	Queued    Status = "queued"
	Held      Status = "held" // until the tasks in After have succeeded
	Running   Status = "running"
	Postponed Status = "postponed" // until RetryAt
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
)

// Final reports whether the task has its result.
func (s Status) Final() bool { return s == Succeeded || s == Failed || s == Cancelled }

// A State is what has become of a task. It changes only by compare-and-set.
type State struct {
	Version int    `json:"version"`
	Status  Status `json:"status"`
	// Node ran the latest attempt, in Session.
	Node    string `json:"node,omitempty"`
	Session string `json:"session_id,omitempty"`
	Attempt int    `json:"attempt,omitempty"`
	// Crashes counts the nodes that died while they ran the task.
	Crashes int       `json:"crashes,omitempty"`
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	Result  Result    `json:"result,omitzero"`

	// Lease is the sequence of the message whose delivery runs the task, and
	// Holder names that delivery. Only the holder may give a result.
	Lease  uint64 `json:"lease,omitempty"`
	Holder string `json:"holder,omitempty"`
	// Draining is set once the node was told to stop, so that its end is no crash.
	Draining bool `json:"draining,omitempty"`
}

// A Result is how an attempt ended.
type Result struct {
	// ExitCode is that of "verboo run -p".
	ExitCode int          `json:"exit_code"`
	Answer   string       `json:"answer,omitempty"`
	Error    string       `json:"error,omitempty"`
	Usage    events.Usage `json:"usage,omitzero"`
	// Bundle is the object that holds the work of a task on a hub, if it changed anything.
	Bundle string `json:"bundle,omitempty"`
	// RetryAt postpones the task instead of ending it.
	RetryAt time.Time `json:"retry_at,omitzero"`
	// Stays is set if the postponed task has work on its node, and should go on there.
	Stays bool `json:"stays,omitempty"`
}

// end gives the task its result, unless it has one.
func (s *State) end(r Result) bool {
	if s.Status.Final() {
		return false
	}
	switch s.Result, s.Ended = r, time.Now().UTC(); r.ExitCode {
	case 0:
		s.Status = Succeeded
	case exitcode.Cancelled:
		s.Status = Cancelled
	default:
		s.Status = Failed
	}
	return true
}

func (q *Queue) state(ctx context.Context, id string) (s State, sequence uint64, err error) {
	msg, err := last(ctx, q.states, q.subject(stateKind, id))
	if msg == nil {
		return State{Version: formatVersion, Status: Queued}, 0, err
	}
	err = wire.Unmarshal(msg.Data, &s)
	return s, msg.Sequence, err
}

// update stores what change makes of a task's state, unless it returns false, and
// returns the state as it then stands. change may meet its own work, if the
// store's answer was lost.
func (q *Queue) update(ctx context.Context, id string, change func(*State) bool) (State, error) {
	for {
		s, sequence, err := q.state(ctx, id)
		if err != nil || s.Status.Final() || !change(&s) {
			return s, err
		}
		data, err := wire.Marshal(s)
		if err == nil {
			err = q.put(ctx, &nats.Msg{Subject: q.subject(stateKind, id), Data: data}, sequence)
		}
		if !errors.Is(err, errConflict) {
			return s, err
		}
	}
}

// change is update for a change that may end the task.
func (q *Queue) change(ctx context.Context, e *Entry, change func(*State) bool) (err error) {
	var ended time.Time
	e.State, err = q.update(ctx, e.ID, func(s *State) bool {
		changed := change(s)
		ended = s.Ended
		return changed
	})
	if err != nil || !e.Status.Final() {
		return err
	}
	if ended.Equal(e.Ended) {
		q.announce(ctx, e)
	}
	return q.wakeWaiters(ctx, e.ID)
}

// watch signals each change of a task's state that is heard, until stop.
func (q *Queue) watch(id string) (changed <-chan struct{}, stop func(), err error) {
	signal := make(chan struct{}, 1)
	sub, err := q.Conn.Subscribe(q.subject(changedKind, id), func(*nats.Msg) {
		select {
		case signal <- struct{}{}:
		default:
		}
	})
	return signal, func() { _ = sub.Unsubscribe() }, err // fails only on a closed connection
}
