package node

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/cmd/verboo/internal/headless"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/queue"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/internal/worktree"
	"github.com/verboo-kernel/verboo/kernel"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// A site is a repository on this node, and its kernel.
type site struct {
	node   *Node
	queue  *queue.Queue
	dir    string
	remote string // empty for the project of a server that is on no hub

	// mu is held to clone, to boot and to fetch. The next three are set once.
	mu      sync.Mutex
	kernel  *kernel.Kernel
	project events.Project
	client  *sdk.Client

	warming sync.Mutex
	spare   atomic.Pointer[worktree.Checkout]

	// kept has the worktrees of tasks that wait, by session. They are watched while the site is open.
	kept    sync.Map
	keeping sync.WaitGroup
	open    context.Context
	shut    context.CancelFunc

	recorder  *nats.Conn
	recording sync.WaitGroup
}

func (s *site) boot() error {
	k, project, err := s.node.Boot(s.dir)
	if err != nil {
		return err
	}
	conn, err := k.FrontEnd("_serve")
	for _, name := range []events.Name{events.Shown, events.PluginChanged} {
		if err == nil {
			_, err = headless.Subscribe(conn, name, s.notice)
		}
	}
	if err != nil {
		_ = k.Close() // it has no sessions
		return err
	}
	for _, notice := range k.Notices() {
		s.node.Log(notice)
	}
	s.kernel, s.project, s.client = k, project, sdk.NewClient(conn)
	return nil
}

func (s *site) notice(e *events.Event) {
	if e.Text != "" && headless.IsNotice(e) {
		s.node.Log(e.Text)
	}
}

// keepEvents copies lifecycle events to the stream, in order. On a hub the
// remote plugin does that, and leaves their content out.
func (s *site) keepEvents() (err error) {
	const backlog = 1 << 16
	if s.recorder, err = s.kernel.FrontEnd("_recorder"); err != nil {
		return err
	}
	arrived := make(chan *nats.Msg, backlog)
	for _, name := range queue.Lifecycle() {
		if _, err := s.recorder.ChanSubscribe(events.EventSubject("*", name), arrived); err != nil {
			return err
		}
	}
	s.recorder.SetClosedHandler(func(*nats.Conn) { close(arrived) })
	s.recording.Go(func() {
		for msg := range arrived {
			e := new(events.Event)
			err := wire.Unmarshal(msg.Data, e)
			if err == nil {
				err = s.queue.Record(context.Background(), queue.Outline(e, true))
			}
			if err != nil {
				s.node.Log(fmt.Sprintf("a %s event was not kept: %v", e.Name, err))
			}
		}
	})
	return s.recorder.Flush()
}

func (s *site) close() error {
	s.warming.Lock()
	defer s.warming.Unlock()
	s.shut()
	s.keeping.Wait()
	if s.kernel == nil {
		return nil
	}
	if s.recorder != nil {
		_ = s.recorder.Flush() // what was published has arrived, or the bus is gone
		s.recorder.Close()
		s.recording.Wait()
	}
	return s.kernel.Close()
}

// booted returns the kernel, or nil if no task has needed it yet.
func (s *site) booted() *kernel.Kernel {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.kernel
}
