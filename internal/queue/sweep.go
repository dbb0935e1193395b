package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	keepEnded  = 30 * 24 * time.Hour
	firstSweep = time.Minute
	sweepEvery = 24 * time.Hour
)

func (w *Worker) sweep(ctx context.Context, q *Queue) {
	for wait := firstSweep; pause(ctx, wait); wait = sweepEvery {
		if err := q.Forget(ctx, time.Now().Add(-keepEnded)); err != nil && ctx.Err() == nil {
			w.Log(fmt.Sprintf("old tasks of %s were not removed: %v", q.Name, err))
		}
	}
}

// Forget removes the tasks that ended before a time, apart from those that an open task names.
func (q *Queue) Forget(ctx context.Context, before time.Time) error {
	all, err := q.List(ctx)
	needed := map[string]bool{}
	for _, e := range all {
		for _, id := range e.Task.After {
			needed[id] = needed[id] || !e.Status.Final()
		}
	}
	for _, e := range all {
		if err == nil && e.Status.Final() && e.Ended.Before(before) && !needed[e.ID] {
			err = q.forget(ctx, e)
		}
	}
	return err
}

// forget removes the state last, since a task without one would run again.
func (q *Queue) forget(ctx context.Context, e *Entry) error {
	purge := func(stream jetstream.Stream, kind string, tokens ...string) error {
		return stream.Purge(ctx, jetstream.WithPurgeSubject(q.subject(kind, tokens...)))
	}
	err := errors.Join(
		q.dropBundles(ctx, e.Task.Bundle, e.Result.Bundle),
		purge(q.states, afterKind, e.ID, "*"), purge(q.tasks, wakeKind, e.ID, "*"), purge(q.tasks, taskKind, e.ID),
	)
	if err != nil {
		return err
	}
	return purge(q.states, stateKind, e.ID)
}
