// Package queue is the durable task queue of "verboo serve". It is a thin use
// of JetStream, embedded or on a hub:
//
//   - A submission is one message in the task stream, which refuses a second
//     message on the same subject.
//   - The delivery of that message by a durable pull consumer is the lease.
//   - A task's state is one message in the state stream, replaced only by
//     compare-and-set, so exactly one result is accepted.
package queue

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/verboo-kernel/verboo/events"
)

const (
	formatVersion = 1
	versionKey    = "verboo.version"

	taskStream  = "VERBOO_TASKS"
	stateStream = "VERBOO_STATE"
	eventStream = "VERBOO_EVENTS"
	bundleStore = "VERBOO_BUNDLES"

	eventAge   = 7 * 24 * time.Hour
	eventBytes = 256 << 20

	// requestLimit bounds one request, and patience all tries of it. A cluster
	// that has lost a server elects new leaders well within that.
	requestLimit = 3 * time.Second
	patience     = 30 * time.Second
	retryPause   = 250 * time.Millisecond
)

// The second token of a subject. The queue's name and a task's id follow.
const (
	taskKind    = "task"
	wakeKind    = "wake" // then the id of the task that it waited for
	stateKind   = "state"
	changedKind = "changed" // each state that was accepted
	afterKind   = "after"   // then the id of a task that waits for it
)

func subject(tokens ...string) string { return "verboo." + strings.Join(tokens, ".") }

func token(subject string, i int) string { return strings.Split(subject, ".")[i] }

// A Store is the streams of one server or hub.
type Store struct {
	Conn *nats.Conn

	js                    jetstream.JetStream
	tasks, states, events jetstream.Stream
	// secret seals the tasks of a server's owner. A hub has none.
	secret string
}

// Shared reports whether the store is a hub, which several nodes may serve.
func (s *Store) Shared() bool { return s.secret == "" }

// Close ends the connection, once the server has what was sent.
func (s *Store) Close() {
	_ = s.Conn.FlushTimeout(time.Second) // nothing that needs an answer is left
	s.Conn.Close()
}

// open makes the streams that are missing. It leaves the others as they are, so
// that a hub's owner may tune them.
func open(ctx context.Context, conn *nats.Conn, secret string) (*Store, error) {
	js, err := jetstream.New(conn)
	s := &Store{Conn: conn, js: js, secret: secret}
	for _, stream := range []struct {
		handle *jetstream.Stream
		config jetstream.StreamConfig
	}{
		{&s.tasks, jetstream.StreamConfig{
			Name: taskStream, Subjects: []string{subject(taskKind, "*", "*"), subject(wakeKind, "*", "*", "*")},
			MaxMsgsPerSubject: 1, Discard: jetstream.DiscardNew, DiscardNewPerSubject: true,
		}},
		{&s.states, jetstream.StreamConfig{
			Name: stateStream, Subjects: []string{subject(stateKind, "*", "*"), subject(afterKind, "*", "*", "*")}, MaxMsgsPerSubject: 1,
			RePublish: &jetstream.RePublish{Source: subject(stateKind, ">"), Destination: subject(changedKind, ">")},
		}},
		{&s.events, jetstream.StreamConfig{Name: eventStream, Subjects: []string{events.AllEvents}, MaxAge: eventAge, MaxBytes: eventBytes}},
	} {
		if err == nil {
			*stream.handle, err = s.stream(ctx, stream.config)
		}
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("open the queue: %w", err)
	}
	return s, nil
}

func (s *Store) stream(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	config.Replicas, config.Metadata = s.replicas(), map[string]string{versionKey: strconv.Itoa(formatVersion)}
	stream, err := try(ctx, func(ctx context.Context) (jetstream.Stream, error) {
		stream, err := s.js.Stream(ctx, config.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			return s.js.CreateStream(ctx, config)
		}
		return stream, err
	})
	if err != nil {
		return nil, fmt.Errorf("stream %s: %w", config.Name, err)
	}
	if found := stream.CachedInfo().Config.Metadata[versionKey]; found != config.Metadata[versionKey] {
		return nil, fmt.Errorf("stream %s has version %q, and this verboo reads version %d", config.Name, found, formatVersion)
	}
	return stream, nil
}

func (s *Store) replicas() int {
	if s.Conn.ConnectedClusterName() != "" {
		return 3
	}
	return 1
}
