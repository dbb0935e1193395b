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

// try repeats a request while the store does not answer. The request may have
// taken effect all the same, so it must be safe to repeat.
func try[T any](ctx context.Context, request func(context.Context) (T, error)) (T, error) {
	for began := time.Now(); ; {
		once, cancel := context.WithTimeout(ctx, requestLimit+time.Since(began))
		result, err := request(once)
		cancel()
		if !passing(err) || time.Since(began) > patience || !pause(ctx, retryPause) {
			return result, err
		}
	}
}

// passing reports whether an error is one that an election or a reconnection ends.
func passing(err error) bool {
	const unavailable, noPeers, streamOffline = 10008, 10005, 10118
	for _, known := range []error{context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, jetstream.ErrNoStreamResponse, nats.ErrDisconnected} {
		if errors.Is(err, known) {
			return true
		}
	}
	code := codeOf(err)
	return code == unavailable || code == noPeers || code == streamOffline
}

func codeOf(err error) jetstream.ErrorCode {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		return api.ErrorCode
	}
	return 0
}

// pause reports false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// last returns the message on a subject, or nil.
func last(ctx context.Context, stream jetstream.Stream, subject string) (*jetstream.RawStreamMsg, error) {
	msg, err := try(ctx, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return stream.GetLastMsgForSubject(ctx, subject)
	})
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	return msg, err
}

var errConflict = errors.New("another writer came first")

// put stores a message if the one on its subject has that sequence; zero is for none.
func (s *Store) put(ctx context.Context, msg *nats.Msg, sequence uint64) error {
	const wrongSequence, writeInFlight = 10071, 10164
	_, err := try(ctx, func(ctx context.Context) (*jetstream.PubAck, error) {
		return s.js.PublishMsg(ctx, msg, jetstream.WithExpectLastSequencePerSubject(sequence))
	})
	if code := codeOf(err); code == wrongSequence || code == writeInFlight {
		return errConflict
	}
	return err
}

// putOnce is put for a subject whose first message stands.
func (s *Store) putOnce(ctx context.Context, stream jetstream.Stream, msg *nats.Msg) (first *jetstream.RawStreamMsg, err error) {
	for first == nil && err == nil {
		if err = s.put(ctx, msg, 0); !errors.Is(err, errConflict) {
			return nil, err
		}
		first, err = last(ctx, stream, msg.Subject)
	}
	return first, err
}

// read visits the messages that config selects, and ends at the last one unless it follows.
func read(ctx context.Context, stream jetstream.Stream, config jetstream.OrderedConsumerConfig, follow bool, visit func(jetstream.Msg, *jetstream.MsgMetadata) error) error {
	config.InactiveThreshold = 30 * time.Second
	consumer, err := try(ctx, func(ctx context.Context) (jetstream.Consumer, error) { return stream.OrderedConsumer(ctx, config) })
	if err != nil || !follow && consumer.CachedInfo().NumPending == 0 {
		return err
	}
	messages, err := consumer.Messages()
	if err != nil {
		return err
	}
	defer messages.Stop()
	for {
		msg, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return err
		}
		meta, err := msg.Metadata()
		if err == nil {
			err = visit(msg, meta)
		}
		if err != nil || !follow && meta.NumPending == 0 {
			return err
		}
	}
}
