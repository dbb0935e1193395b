package queue

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// try repeats a request while the store does not answer. The request may have
// taken effect all the same, so it must be safe to repeat.
func try[T any](ctx context.Context, request func(context.Context) (T, error)) (T, error) {
	for began := time.Now(); ; {
		once, cancel := context.WithTimeout(ctx, requestLimit+time.Since(began))
		result, err := request(once)
		cancel()
		if !transient(err) || time.Since(began) > patience || !pause(ctx, retryPause) {
			return result, err
		}
	}
}

// transient reports whether an error is one that an election or a reconnection ends.
func transient(err error) bool {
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
