package queue

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"
)

const (
	// DefaultLease is how long a node may be silent before its tasks go to others.
	DefaultLease = 30 * time.Second
	// pullLimit bounds a pull, which is lost with the server that took it.
	pullLimit = 5 * time.Second
)

// A Worker runs the tasks of some queues, a number at a time.
type Worker struct {
	Node        string
	Queues      []*Queue
	Concurrency int
	Lease       time.Duration
	// Run makes one attempt, in the session that the entry names. The session
	// exists if this node has made an earlier attempt. If ctx ends, the task is
	// no longer this node's: Run stops its tools, and its result is dropped.
	Run func(ctx context.Context, q *Queue, e *Entry) Result
	// Done, if set, follows Run once the entry has the state that came of it.
	Done func(q *Queue, e *Entry, session string)
	Log  func(text string)

	// A delivery holds one of the slots. An attempt also holds one share of the
	// room, or all shares if its task must run alone.
	slots, room *semaphore.Weighted
	running     atomic.Int64
	leases      sync.Map // by stream sequence
	busy        sync.WaitGroup
}

// Running counts the attempts that are under way.
func (w *Worker) Running() int { return int(w.running.Load()) }

// Start begins to take tasks, and goes on until ctx ends. wait returns when the
// attempts that had begun by then are over.
func (w *Worker) Start(ctx context.Context) (wait func(), err error) {
	w.slots, w.room = semaphore.NewWeighted(int64(w.Concurrency)), semaphore.NewWeighted(int64(w.Concurrency))
	consumers := make([]jetstream.Consumer, len(w.Queues))
	for i, q := range w.Queues {
		if consumers[i], err = q.consumer(ctx, w.Lease); err != nil {
			return nil, fmt.Errorf("join the queue %s: %w", q.Name, err)
		}
	}
	for i, q := range w.Queues {
		w.busy.Go(func() { w.pull(ctx, q, consumers[i]) })
		w.busy.Go(func() { w.sweep(ctx, q) })
	}
	return w.busy.Wait, nil
}

// consumer joins a hub's consumer, whose lease the first node has set. A server
// that is alone knows every lease to be void, so it begins anew from the oldest
// open one, and interrupted tasks come first.
func (q *Queue) consumer(ctx context.Context, lease time.Duration) (jetstream.Consumer, error) {
	config := jetstream.ConsumerConfig{
		Durable: q.Name, FilterSubjects: []string{q.subject(taskKind, "*"), q.subject(wakeKind, "*", "*")},
		AckWait: lease, MaxAckPending: -1,
	}
	return try(ctx, func(ctx context.Context) (jetstream.Consumer, error) {
		old, err := q.tasks.Consumer(ctx, q.Name)
		switch {
		case errors.Is(err, jetstream.ErrConsumerNotFound):
		case err != nil || q.Shared():
			return old, err
		default:
			info := old.CachedInfo()
			config.DeliverPolicy, config.OptStartSeq = jetstream.DeliverByStartSequencePolicy, max(info.AckFloor.Stream+1, info.Config.OptStartSeq)
			if err := q.tasks.DeleteConsumer(ctx, q.Name); err != nil {
				return nil, err
			}
		}
		return q.tasks.CreateConsumer(ctx, config)
	})
}

// pull holds no slot while it waits for a task, since another queue may need it.
func (w *Worker) pull(ctx context.Context, q *Queue, consumer jetstream.Consumer) {
	length := consumer.CachedInfo().Config.AckWait
	for complaint := ""; w.slots.Acquire(ctx, 1) == nil; {
		w.slots.Release(1)
		waiting, cancel := context.WithTimeout(ctx, min(pullLimit, length))
		msg, err := consumer.Next(jetstream.FetchContext(waiting))
		cancel()
		switch {
		case err == nil && w.slots.TryAcquire(1):
			complaint = ""
			w.busy.Go(func() {
				defer w.slots.Release(1)
				w.take(ctx, q, msg, length)
			})
		case err == nil:
			_ = msg.Nak() // or else its lease runs out
		case errors.Is(err, nats.ErrTimeout), waiting.Err() == context.DeadlineExceeded, ctx.Err() != nil:
		default:
			if err.Error() != complaint && !transient(err) {
				complaint = err.Error()
				w.Log(fmt.Sprintf("cannot take tasks from %s: %v", q.Name, err))
			}
			pause(ctx, retryPause)
		}
	}
}

// take sees one delivery through. A reply that is lost only brings the message
// again, and the task's state then says what is left to do.
func (w *Worker) take(serving context.Context, q *Queue, msg jetstream.Msg, length time.Duration) {
	meta, err := msg.Metadata()
	if err != nil {
		return
	}
	if _, held := w.leases.LoadOrStore(meta.Sequence.Stream, true); held {
		return // this node stalled, and the first delivery goes on
	}
	l := newLease(w, q, msg, meta.Sequence.Stream, length)
	again, err := l.serve(serving)
	l.stop()
	w.leases.Delete(meta.Sequence.Stream)
	switch {
	case err != nil && serving.Err() != nil:
		_ = msg.Nak()
	case err != nil:
		w.Log(fmt.Sprintf("task %s is put back: %v", l.id, err))
		_ = msg.NakWithDelay(time.Second)
	case !again.IsZero():
		_ = msg.NakWithDelay(time.Until(again))
	default:
		_ = msg.Ack()
	}
}
