// Package node is the front end of "verboo serve": it runs each task of a queue
// in a session of its own, with one kernel for each repository.
package node

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/queue"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/kernel"
)

// A Node serves a store.
type Node struct {
	Name, Version string
	Store         *queue.Store
	Concurrency   int
	Lease         time.Duration
	// Session is what the node's flags ask of every session.
	Session events.OpenRequest
	// Boot starts a kernel in a folder. Calls may overlap.
	Boot func(dir string) (*kernel.Kernel, events.Project, error)
	Log  func(text string)

	sites map[string]*site // by queue
}

// AddProject has the node work on the local queue, in a folder.
func (n *Node) AddProject(dir string) error {
	s := n.add(queue.Local, dir)
	if err := s.boot(); err != nil {
		return err
	}
	return s.keepEvents()
}

// AddRepository has the node work on a git remote's queue. It clones the remote
// into dir when a task first needs it.
func (n *Node) AddRepository(remote, dir string) {
	n.add(queue.NameOf(remote), dir).remote = remote
}

func (n *Node) add(name, dir string) *site {
	if n.sites == nil {
		n.sites = map[string]*site{}
	}
	s := &site{node: n, queue: n.Store.Queue(name), dir: dir}
	s.open, s.shut = context.WithCancel(context.Background())
	n.sites[name] = s
	return s
}

// Serve calls ready once the node takes tasks. When ctx ends, it takes no more,
// and returns after those that it has.
func (n *Node) Serve(ctx context.Context, ready func()) error {
	w := &queue.Worker{Node: n.Name, Concurrency: n.Concurrency, Lease: n.Lease, Log: n.Log}
	w.Run = func(ctx context.Context, q *queue.Queue, e *queue.Entry) queue.Result {
		return n.sites[q.Name].run(ctx, e)
	}
	w.Done = func(q *queue.Queue, e *queue.Entry, session string) { n.sites[q.Name].tidy(e, session) }
	started := time.Now().UTC()
	for _, s := range n.sites {
		w.Queues = append(w.Queues, s.queue)
		if n.Store.Shared() {
			if err := s.queue.OnWarming(func(r queue.Warming) { s.warm(ctx, r) }); err != nil {
				return err
			}
		}
	}
	stop, err := wire.Serve(context.WithoutCancel(ctx), n.Store.Conn, queue.NodeSubject(n.Name), n.requests())
	if err != nil {
		return err
	}
	defer stop()
	err = n.Store.AnswerRollCalls(func() queue.Node {
		d := queue.Node{Name: n.Name, Version: n.Version, Started: started, Running: w.Running(), Concurrency: n.Concurrency, Draining: ctx.Err() != nil}
		for name, s := range n.sites {
			d.Queues = append(d.Queues, name)
			if s.spare.Load() != nil {
				d.Warm = append(d.Warm, name)
			}
		}
		return d
	})
	if err != nil {
		return err
	}
	wait, err := w.Start(ctx)
	if err != nil {
		return err
	}
	ready()
	<-ctx.Done()
	if w.Running() > 0 {
		n.Log(fmt.Sprintf("draining: waiting for the running tasks (%d); a second signal leaves them for the next start", w.Running()))
	}
	wait()
	return nil
}

// Close stops the kernels.
func (n *Node) Close() (err error) {
	for _, s := range n.sites {
		err = errors.Join(err, s.close())
	}
	return err
}
