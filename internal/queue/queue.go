package queue

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/exitcode"
	"github.com/verboo-kernel/verboo/internal/wire"
)

const (
	// Local names the one queue of a server that is on no hub.
	Local = "local"

	sealHeader = "Verboo-Seal"
	// waitPoll is how often a wait looks, in case a change was not heard.
	waitPoll = 2 * time.Second
)

// A Queue is the tasks of one repository.
type Queue struct {
	*Store
	Name string
}

// Queue returns the queue of a name.
func (s *Store) Queue(name string) *Queue { return &Queue{s, name} }

func (q *Queue) subject(kind string, tokens ...string) string {
	return subject(append([]string{kind, q.Name}, tokens...)...)
}

// Submit returns once the task is on disk. Submitting it again changes nothing,
// but another task cannot have the same id.
func (q *Queue) Submit(ctx context.Context, id string, t Task) error {
	t.Version = formatVersion
	data, err := wire.Marshal(t)
	if err = cmp.Or(err, CheckID(id), t.check()); err != nil {
		return err
	}
	for _, earlier := range t.After {
		if _, err := q.Get(ctx, earlier); err != nil {
			return err
		}
	}
	msg := &nats.Msg{Subject: q.subject(taskKind, id), Data: data, Header: nats.Header{}}
	if !q.Shared() {
		msg.Header.Set(sealHeader, q.seal(id, data))
	}
	first, err := q.putOnce(ctx, q.tasks, msg)
	switch {
	case errors.Is(err, nats.ErrMaxPayload):
		return events.Errorf(events.CodeInvalid, "the task is larger than the server's limit of %d KB", q.Conn.MaxPayload()>>10)
	case first != nil && q.entry(id, first).Task.Prompt != t.Prompt:
		return events.Errorf(events.CodeInvalid, "the id %s belongs to a task with another prompt", id)
	}
	return err
}

func (q *Queue) seal(id string, payload []byte) string {
	mac := hmac.New(sha256.New, []byte(q.secret))
	mac.Write([]byte(id + " "))
	mac.Write(payload)
	return hex.EncodeToString(mac.Sum(nil))
}

// entry reads a submission. A field that it does not know may be a misspelt limit, and is refused.
func (q *Queue) entry(id string, msg *jetstream.RawStreamMsg) *Entry {
	e := &Entry{ID: id, Submitted: msg.Time.UTC(), State: State{Version: formatVersion, Status: Queued}, sequence: msg.Sequence}
	e.Sealed = !q.Shared() && hmac.Equal([]byte(msg.Header.Get(sealHeader)), []byte(q.seal(id, msg.Data)))
	decoder := json.NewDecoder(bytes.NewReader(msg.Data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&e.Task); err != nil {
		e.fault = fmt.Errorf("the task cannot be read: %w", err)
	}
	e.fault = cmp.Or(e.fault, CheckID(id), e.Task.check())
	return e
}

// Get returns a task and its state.
func (q *Queue) Get(ctx context.Context, id string) (*Entry, error) {
	if err := CheckID(id); err != nil {
		return nil, err
	}
	return q.get(ctx, id)
}

func (q *Queue) get(ctx context.Context, id string) (*Entry, error) {
	msg, err := last(ctx, q.tasks, q.subject(taskKind, id))
	if err != nil {
		return nil, err
	}
	if msg == nil {
		return nil, events.Errorf(events.CodeNotFound, "there is no task %s", id)
	}
	e := q.entry(id, msg)
	e.State, _, err = q.state(ctx, id)
	return e, err
}

// List returns every task, oldest first.
func (q *Queue) List(ctx context.Context) ([]*Entry, error) {
	all, byID := []*Entry{}, map[string]*Entry{}
	only := func(kind string) jetstream.OrderedConsumerConfig {
		return jetstream.OrderedConsumerConfig{FilterSubjects: []string{q.subject(kind, "*")}}
	}
	err := read(ctx, q.tasks, only(taskKind), false, func(msg jetstream.Msg, meta *jetstream.MsgMetadata) error {
		e := q.entry(token(msg.Subject(), 3), &jetstream.RawStreamMsg{Data: msg.Data(), Time: meta.Timestamp, Sequence: meta.Sequence.Stream})
		all, byID[e.ID] = append(all, e), e
		return nil
	})
	if err != nil {
		return nil, err
	}
	return slices.Clip(all), read(ctx, q.states, only(stateKind), false, func(msg jetstream.Msg, _ *jetstream.MsgMetadata) error {
		e := byID[token(msg.Subject(), 3)]
		if e == nil {
			return nil
		}
		e.State = State{}
		return wire.Unmarshal(msg.Data(), &e.State)
	})
}

// Wait returns a task once it has its result.
func (q *Queue) Wait(ctx context.Context, id string) (*Entry, error) {
	e, err := q.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	changed, stop, err := q.watch(id)
	if err != nil {
		return nil, err
	}
	defer stop()
	for {
		if e.State, _, err = q.state(ctx, id); err != nil || e.Status.Final() {
			return e, err
		}
		select {
		case <-changed:
		case <-time.After(waitPoll):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Cancel gives a task the result "cancelled", unless it has another, and returns
// the task. A node that runs it stops at once.
func (q *Queue) Cancel(ctx context.Context, id string) (*Entry, error) {
	e, err := q.Get(ctx, id)
	if err == nil {
		err = q.change(ctx, e, func(s *State) bool {
			return s.end(Result{ExitCode: exitcode.Cancelled, Error: "the task was cancelled"})
		})
	}
	return e, err
}
