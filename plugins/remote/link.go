package remote

import (
	"context"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/queue"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	backlog = 4096
	// grace is the time that a hub gets from the start to let verboo in, and that
	// the last events get to reach the socket.
	grace = 300 * time.Millisecond
)

// A link carries events to the hub, and nothing waits for it.
type link struct {
	hub           queue.Hub
	host, project string
	outbox        chan *events.Event

	conn  atomic.Pointer[nats.Conn]
	tried chan struct{} // closed after the first attempt to connect
	due   time.Time
}

func newLink(hub queue.Hub, p events.Project) *link {
	host, _ := os.Hostname() // events go without it
	return &link{
		hub: hub, host: host, project: filepath.Base(p.Root),
		outbox: make(chan *events.Event, backlog), tried: make(chan struct{}), due: time.Now().Add(grace),
	}
}

// forward drops an event if the outbox is full.
func (l *link) forward(_ context.Context, _ *sdk.Host, e *events.Event) error {
	outline := queue.Outline(e, l.hub.ShareContent)
	if outline.Options == nil {
		outline.Options = map[string]string{}
	}
	outline.Options["host"], outline.Options["project"] = l.host, l.project
	select {
	case l.outbox <- outline:
	default:
	}
	return nil
}

// connected returns the connection if it is up.
func (l *link) connected() *nats.Conn {
	select {
	case <-l.tried:
	case <-time.After(time.Until(l.due)):
	}
	if conn := l.conn.Load(); conn != nil && conn.IsConnected() {
		return conn
	}
	return nil
}

// run returns soon after ctx ends. A call to a hub that hangs cannot be
// cancelled, so send is then left to its time-out.
func (l *link) run(ctx context.Context, host *sdk.Host) {
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		l.send(ctx, host)
	}()
	<-ctx.Done()
	if l.connected() != nil {
		select {
		case <-sent:
		case <-time.After(grace):
		}
	}
}

func (l *link) send(ctx context.Context, host *sdk.Host) {
	conn, err := l.hub.Connect()
	l.conn.Store(conn)
	close(l.tried)
	if err != nil {
		host.Show(ctx, events.Ref{}, events.SlotNotice, err.Error()+"; the run goes on without it")
		if conn, err = l.hub.Connect(nats.RetryOnFailedConnect(true)); err != nil {
			return
		}
		l.conn.Store(conn)
	}
	defer conn.Close() // writes what is left, and waits for no answer
	for ctx.Err() == nil || len(l.outbox) > 0 {
		select {
		case e := <-l.outbox:
			_ = queue.Publish(conn, e) // while the hub is away, the library keeps 8 MB
		case <-ctx.Done():
		}
	}
}
