package queue

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/exitcode"
)

// One crash may be anyone's fault, so its tasks go on together. A task that has
// been in two is a suspect and runs alone, and the next crash is its own.
const (
	suspectAt  = 2
	setAsideAt = 3
)

var (
	errTaken  = errors.New("the task was cancelled, or went to another node")
	errLapsed = errors.New("its lease could not be renewed")
)

// A lease is one delivery of a task or of its wake-up.
type lease struct {
	worker   *Worker
	queue    *Queue
	msg      jetstream.Msg
	id       string
	holder   string
	sequence uint64
	length   time.Duration

	// held ends when the lease is lost.
	held     context.Context
	lose     context.CancelCauseFunc
	claimed  atomic.Bool
	renewing sync.WaitGroup
}

func newLease(w *Worker, q *Queue, msg jetstream.Msg, sequence uint64, length time.Duration) *lease {
	l := &lease{worker: w, queue: q, msg: msg, id: token(msg.Subject(), 3), holder: NewID(), sequence: sequence, length: length}
	l.held, l.lose = context.WithCancelCause(context.Background())
	l.renewing.Go(l.renew)
	return l
}

func (l *lease) stop() {
	l.lose(nil)
	l.renewing.Wait()
}

func (l *lease) owns(s *State) bool { return s.Status == Running && s.Holder == l.holder }

// renew keeps the lease. On a hub it gives the lease up before that can have run
// out, so that this node's tools have stopped when another's start.
func (l *lease) renew() {
	interval, safe := l.length/10, l.length*4/5
	lapse := time.AfterFunc(safe, func() {
		if l.queue.Shared() {
			l.lose(errLapsed)
		}
	})
	defer lapse.Stop()
	for pause(l.held, interval) {
		asked := time.Now()
		once, cancel := context.WithTimeout(l.held, 2*interval)
		// Unlike InProgress, this has an answer.
		if _, err := l.queue.Conn.RequestWithContext(once, l.msg.Reply(), []byte("+WPI")); err == nil {
			lapse.Reset(safe - time.Since(asked))
			l.check(once)
		}
		cancel()
	}
}

func (l *lease) check(ctx context.Context) {
	if !l.claimed.Load() {
		return
	}
	if s, _, err := l.queue.state(ctx, l.id); err == nil && !l.owns(&s) {
		l.lose(errTaken)
	}
}

// serve does what the task's state calls for, and says when the message is needed again, if ever.
func (l *lease) serve(serving context.Context) (again time.Time, err error) {
	q := l.queue
	e, err := q.get(l.held, l.id)
	if events.CodeOf(err) == events.CodeNotFound {
		return again, nil // swept
	}
	if err != nil {
		return again, err
	}
	ready, refusal := true, (*Result)(nil)
	if e.fault != nil {
		refusal = &Result{ExitCode: exitcode.Usage, Error: e.fault.Error()}
	} else if e.Lease == 0 && !e.Status.Final() {
		if ready, refusal, err = q.ready(l.held, e); err != nil {
			return again, err
		}
	}
	if err := q.change(l.held, e, func(s *State) bool { return l.admit(s, ready, refusal) }); err != nil {
		return again, err
	}
	if l.leavesToItsNode(&e.State) {
		return time.Now().Add(retryPause), nil
	}
	if !e.Status.Final() && ready && l.mayClaim(&e.State) && !time.Now().Before(e.Result.RetryAt) {
		if err := l.attempt(serving, e); err != nil {
			return again, err
		}
	}
	switch {
	case e.Status.Final() || e.Lease != l.sequence:
		return time.Time{}, nil
	case e.Status == Postponed:
		return e.Result.RetryAt, nil
	}
	return time.Now().Add(l.length), nil // an acknowledgement would end the lease of the node that has it now
}

// leavesToItsNode gives the node that has a postponed task's work the length of a
// lease to go on with it, since any other would start afresh.
func (l *lease) leavesToItsNode(s *State) bool {
	late := time.Since(s.Result.RetryAt)
	return s.Status == Postponed && s.Result.Stays && s.Lease == l.sequence && s.Node != l.worker.Node && late >= 0 && late < l.length
}

// mayClaim is false while the task goes with another message.
func (l *lease) mayClaim(s *State) bool {
	return s.Status != Running && (s.Lease == 0 || s.Lease == l.sequence)
}

// admit records what the delivery shows before anything runs.
func (l *lease) admit(s *State, ready bool, refusal *Result) bool {
	switch {
	case refusal != nil:
		return s.end(*refusal)
	case !ready && s.Status == Queued && s.Lease == 0:
		s.Status = Held
		return true
	case s.Status != Running || s.Lease != l.sequence:
		return false
	}
	s.Status = Queued
	if !s.Draining {
		s.Crashes++
	}
	if s.Crashes >= setAsideAt {
		s.end(Result{ExitCode: exitcode.Failed, Error: fmt.Sprintf("the task was set aside: its server died %d times while running it, the last time with no other task", s.Crashes)})
		l.worker.Log(fmt.Sprintf("task %s: %s", l.id, s.Result.Error))
	}
	return true
}

// attempt claims the task, runs it and offers the result. It leaves the latest state in e.
func (l *lease) attempt(serving context.Context, e *Entry) (err error) {
	w, q, share := l.worker, l.queue, int64(1)
	if e.Crashes >= suspectAt {
		share = int64(w.Concurrency)
	}
	if err := w.room.Acquire(serving, share); err != nil {
		return err
	}
	defer w.room.Release(share)
	changed, unwatch, err := q.watch(l.id)
	if err != nil {
		return err
	}
	defer unwatch()
	if e.State, err = q.update(l.held, l.id, l.claim); err != nil || !l.owns(&e.State) {
		// If the task has ended meanwhile, this wakes those that wait for it.
		return errors.Join(err, q.change(l.held, e, func(*State) bool { return false }))
	}
	l.claimed.Store(true)
	l.renewing.Go(func() { l.follow(changed, serving.Done()) })

	w.running.Add(1)
	w.Log(fmt.Sprintf("task %s started: %s", l.id, clip.Line(e.Task.Prompt, subjectBytes)))
	if w.Done != nil {
		defer w.Done(q, e, e.Session)
	}
	result := w.Run(l.held, q, e)
	w.running.Add(-1)
	lost := context.Cause(l.held)
	l.claimed.Store(false)
	return l.report(context.WithoutCancel(serving), e, result, lost)
}

// report stores an attempt's result if the task is still this lease's. lost says
// why the attempt was stopped, if it was.
func (l *lease) report(ctx context.Context, e *Entry, result Result, lost error) error {
	w, q := l.worker, l.queue
	// JSON may take six bytes for one.
	limit := int(q.Conn.MaxPayload() / 16)
	result.Answer, result.Error = clip.Middle(result.Answer, limit), clip.Middle(result.Error, limit)
	err := q.change(ctx, e, func(s *State) bool { return l.owns(s) && release(s, result, lost) })
	switch {
	case err != nil || e.Status == Queued:
		return errors.Join(err, lost)
	case e.Holder == l.holder:
		w.Log(strings.TrimSuffix(fmt.Sprintf("task %s: %s: %s", l.id, e.Status, clip.Line(e.Result.Error, 2*subjectBytes)), ": "))
	default:
		w.Log(fmt.Sprintf("task %s went to %s", l.id, e.Node))
	}
	return nil
}

func (l *lease) claim(s *State) bool {
	if !l.mayClaim(s) {
		return false
	}
	if s.Node != l.worker.Node || s.Session == "" {
		s.Session = uuid.NewString()
	}
	s.Attempt++
	if s.Started.IsZero() {
		s.Started = time.Now().UTC()
	}
	s.Status, s.Node, s.Lease, s.Holder, s.Draining = Running, l.worker.Node, l.sequence, l.holder, false
	return true
}

func release(s *State, result Result, lost error) bool {
	switch {
	case lost != nil: // its session was stopped, and cannot go on
		s.Status, s.Session = Queued, ""
	case !result.RetryAt.IsZero():
		s.Status, s.Result = Postponed, result
	default:
		s.end(result)
	}
	return true
}

// follow hears of a cancellation sooner than renew does, and notes a drain.
func (l *lease) follow(changed, draining <-chan struct{}) {
	for {
		select {
		case <-changed:
			l.check(l.held)
		case <-draining:
			draining = nil
			// Without the note, an end during the drain counts as a crash.
			_, _ = l.queue.update(l.held, l.id, func(s *State) bool { s.Draining = true; return l.owns(s) })
		case <-l.held.Done():
			return
		}
	}
}
