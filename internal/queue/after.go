package queue

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/exitcode"
)

// A held task has no lease. It leaves a marker under the task that it waits for,
// whose end turns each marker into a wake-up, which is delivered as a task is.

// ready reports whether the tasks that a task waits for have all succeeded. If
// one never will, it returns the task's result.
func (q *Queue) ready(ctx context.Context, e *Entry) (ready bool, refusal *Result, err error) {
	ready = true
	for _, id := range e.Task.After {
		// The marker comes first: an end between the two steps would wake nobody.
		if _, err := q.putOnce(ctx, q.states, &nats.Msg{Subject: q.subject(afterKind, id, e.ID)}); err != nil {
			return false, nil, err
		}
		switch earlier, err := q.get(ctx, id); {
		case events.CodeOf(err) == events.CodeNotFound, err == nil && earlier.sequence >= e.sequence:
			return false, &Result{ExitCode: exitcode.Usage, Error: fmt.Sprintf("it waits for task %s, which was not submitted before it", id)}, nil
		case err != nil:
			return false, nil, err
		case !earlier.Status.Final():
			ready = false
		case earlier.Status != Succeeded:
			return false, &Result{ExitCode: exitcode.Failed, Error: fmt.Sprintf("it waited for task %s, which ended as %s", id, earlier.Status)}, nil
		}
	}
	return ready, nil, nil
}

func (q *Queue) wakeWaiters(ctx context.Context, id string) error {
	for sequence := uint64(0); ; {
		marker, err := try(ctx, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
			return q.states.GetMsg(ctx, sequence+1, jetstream.WithGetMsgSubject(q.subject(afterKind, id, "*")))
		})
		if codeOf(err) == jetstream.JSErrCodeMessageNotFound {
			return nil
		}
		if err == nil {
			_, err = q.putOnce(ctx, q.tasks, &nats.Msg{Subject: q.subject(wakeKind, token(marker.Subject, 4), id)})
		}
		if err != nil {
			return err
		}
		sequence = marker.Sequence
	}
}
