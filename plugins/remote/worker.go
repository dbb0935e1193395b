package remote

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/queue"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	remoteStarted events.Name = "RemoteTaskStarted"
	remoteEnded   events.Name = "RemoteTaskEnded"

	// pickupLimit also ends the wait of nodes whose slots all wait for each other.
	pickupLimit = 10 * time.Minute
	cancelLimit = 3 * time.Second
)

// A turn is one task on the hub, and the Data of remoteStarted and remoteEnded.
type turn struct {
	Task   string `json:"task"`
	Prompt string `json:"prompt"`
	// Revision is where the next turn starts.
	Revision string `json:"revision"`
	// Dirty is set if the turn started without the folder's uncommitted changes.
	Dirty   bool   `json:"dirty,omitempty"`
	Ended   bool   `json:"ended,omitempty"`
	Stopped bool   `json:"stopped,omitempty"`
	Node    string `json:"node,omitempty"`
	Answer  string `json:"answer,omitempty"`
}

// A worker is an agent whose tasks run on nodes. Its journal has its turns.
type worker struct {
	host    *sdk.Host
	started *events.Event // of its current task
	clone   queue.Clone
	queue   *queue.Queue
	turns   []turn
}

func (w *worker) recall(ctx context.Context) error {
	for e, err := range w.host.Journal(ctx, events.JournalRequest{Ref: w.started.Ref, Names: []events.Name{remoteStarted, remoteEnded}}) {
		var t turn
		if err == nil {
			err = wire.Unmarshal(e.Data, &t)
		}
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(w.turns, func(known turn) bool { return known.Task == t.Task }); i >= 0 {
			w.turns[i] = t
		} else {
			w.turns = append(w.turns, t)
		}
	}
	return nil
}

func (w *worker) last() *turn {
	if len(w.turns) == 0 {
		return nil
	}
	return &w.turns[len(w.turns)-1]
}

// run records a turn before the hub has it, so that no task is left behind unknown.
func (w *worker) run(ctx context.Context, task queue.Task) (*events.Ending, error) {
	t := &turn{Task: fmt.Sprintf("%.40s-%s", w.started.AgentID, queue.NewID()), Prompt: w.started.TaskDescription, Revision: "HEAD"}
	if last := w.last(); last != nil {
		t.Revision = last.Revision
	} else {
		t.Dirty = w.clone.Dirty(ctx)
	}
	err := w.host.Record(ctx, events.Event{Name: remoteStarted, Scope: w.started.Scope, Data: sdk.JSON(t)})
	if err != nil {
		return nil, err
	}
	if err := w.queue.SubmitFrom(ctx, w.clone, t.Revision, t.Task, task); err != nil {
		w.abandon(ctx, t) // it may have arrived all the same
		return nil, err
	}
	return w.finish(ctx, t)
}

// finish waits for a turn's task, and cancels it unless it sees its end.
func (w *worker) finish(ctx context.Context, t *turn) (*events.Ending, error) {
	done, err := w.await(ctx, t.Task)
	if err != nil {
		w.abandon(ctx, t)
		return nil, err
	}
	return w.collect(ctx, t, done)
}

func (w *worker) await(ctx context.Context, id string) (*queue.Entry, error) {
	for {
		waiting, cancel := context.WithTimeout(ctx, pickupLimit)
		e, err := w.queue.Wait(waiting, id)
		cancel()
		if err == nil || ctx.Err() != nil || waiting.Err() != context.DeadlineExceeded {
			return e, err
		}
		if e, err = w.queue.Get(ctx, id); err != nil {
			return nil, err
		} else if e.Status == queue.Queued {
			return nil, fmt.Errorf("no node took the task in %v", pickupLimit)
		}
	}
}

// abandon leaves the turn open if the hub or the session is gone. The worker's next task then finishes it.
func (w *worker) abandon(ctx context.Context, t *turn) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelLimit)
	defer cancel()
	if done, err := w.queue.Cancel(ctx, t.Task); err == nil {
		_, _ = w.collect(ctx, t, done)
	}
}

// collect takes the cost and the work of a task that has ended.
func (w *worker) collect(ctx context.Context, t *turn, done *queue.Entry) (*events.Ending, error) {
	if t.Stopped = done.Status == queue.Cancelled; t.Stopped && done.Session != "" {
		// A node that is gone cannot say.
		done.Result.Usage, _ = queue.Ask(ctx, w.queue.Store, done.Node, queue.ReadUsage, queue.LogRequest{Queue: w.queue.Name, Session: done.Session})
	}
	if spent := done.Result.Usage; spent.Tokens() > 0 {
		err := w.host.Record(ctx, events.Event{
			Name: events.ModelReplied, Scope: w.started.Scope, Key: "remote-" + t.Task, Purpose: "remote", Model: cmp.Or(done.Task.Model, "remote"), Usage: spent,
		})
		if err != nil {
			return nil, err
		}
	}
	branch, err := w.queue.Branch(ctx, w.clone, done)
	if err != nil {
		return nil, fmt.Errorf("task %s has %s, but its work was not fetched: %w", t.Task, done.Status, err)
	}
	t.Ended, t.Node, t.Answer, t.Revision = true, done.Node, cmp.Or(done.Result.Answer, done.Result.Error), cmp.Or(branch, done.Task.Commit)
	if t.Stopped {
		t.Answer = "Nothing: you were stopped, and those changes were discarded."
	}
	return ending(done, branch, t.Dirty), w.host.Record(ctx, events.Event{
		Name: remoteEnded, Scope: w.started.Scope, Text: fmt.Sprintf("Task %s %s on %s", t.Task, done.Status, cmp.Or(done.Node, "no node")), Data: sdk.JSON(t),
	})
}
