package mcp

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/verboo-kernel/verboo/events"
)

const (
	// connectTimeout leaves time for npx or uvx to download a server.
	connectTimeout = time.Minute
	firstRedial    = 500 * time.Millisecond
	longestRedial  = 30 * time.Second
	// handshakeVersion is the last protocol version that opens with "initialize".
	// It is tried first, since many servers hang or exit on any other opening.
	handshakeVersion = "2025-11-25"
)

// A server is one configured server, shared by every session and worker. It
// outlives its connections: when one is lost, the next request makes another.
type server struct {
	entry
	resolved config
	fault    error // in the config, so that it is never connected
	owner    *plugin

	refreshing sync.Mutex
	mu         sync.Mutex
	current    *connection
	catalog    catalog
	pause      time.Duration // before the latest redial
}

// A connection is one attempt to connect and, if that worked, its session.
type connection struct {
	ready chan struct{} // closed when the attempt is over
	// alive ends with the connection, and its cause says why.
	alive   context.Context
	end     context.CancelCauseFunc
	session *mcp.ClientSession
	explain func(error) error
}

// connection returns the current one, or starts another if that has ended.
func (s *server) connection() *connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil || s.current.alive.Err() != nil {
		c := &connection{ready: make(chan struct{})}
		c.alive, c.end = context.WithCancelCause(s.owner.ctx)
		s.current = c
		s.owner.background.Go(func() { s.keep(c) })
	}
	return s.current
}

// keep sees a connection through from its start to its end.
func (s *server) keep(c *connection) {
	timer := time.AfterFunc(connectTimeout, func() { c.end(fmt.Errorf("timeout: it did not answer within %v", connectTimeout)) })
	err := s.open(c)
	if err == nil {
		err = s.refresh(c.alive, c.session)
	}
	timer.Stop()
	if err != nil {
		c.end(c.explain(err))
		s.owner.failed(s, context.Cause(c.alive))
	}
	close(c.ready)
	if unreachable(err) && s.owner.base.Eager {
		s.redial()
	}
	if c.session != nil {
		defer context.AfterFunc(c.alive, func() { _ = c.session.Close() })()
		c.end(c.explain(errors.Join(errors.New("it closed the connection"), c.session.Wait())))
	}
}

// redial tries again after a growing pause, unless the server's tools are known:
// a call of one does that, and without them nothing would.
func (s *server) redial() {
	s.mu.Lock()
	s.pause = min(max(2*s.pause, firstRedial), longestRedial)
	pause, known := s.pause, s.catalog.Version != 0
	s.mu.Unlock()
	if known {
		return
	}
	select {
	case <-time.After(pause):
		s.connection()
	case <-s.owner.ctx.Done():
	}
}

func (s *server) open(c *connection) error {
	c.explain = withoutURL
	if s.fault != nil {
		return s.fault
	}
	// A notification's handler must not wait for the session that runs it.
	changed := func(session *mcp.ClientSession) {
		s.owner.background.Go(func() { _ = s.refresh(c.alive, session) }) // the old lists stand
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "verboo", Version: fmt.Sprint(events.ProtocolVersion)}, &mcp.ClientOptions{
		// No roots: some servers would put them in place of the folders that the user named.
		Capabilities:             &mcp.ClientCapabilities{},
		ToolListChangedHandler:   func(_ context.Context, r *mcp.ToolListChangedRequest) { changed(r.Session) },
		PromptListChangedHandler: func(_ context.Context, r *mcp.PromptListChangedRequest) { changed(r.Session) },
	})
	connect := func(version string) (err error) {
		var transport mcp.Transport
		transport, c.explain = newTransport(s.name, s.resolved)
		c.session, err = client.Connect(c.alive, transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
		return err
	}
	err := connect(handshakeVersion)
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok &&
		(refusal.Code == mcp.CodeUnsupportedProtocolVersion || refusal.Code == jsonrpc.CodeMethodNotFound) {
		return connect("")
	}
	return err
}

// refresh asks the server what it has, and offers that.
func (s *server) refresh(ctx context.Context, session *mcp.ClientSession) error {
	s.refreshing.Lock()
	defer s.refreshing.Unlock()
	catalog, err := fetchCatalog(ctx, session)
	if err == nil {
		s.mu.Lock()
		s.catalog = catalog
		s.mu.Unlock()
		s.owner.publish()
		catalog.save(s.catalogPath())
	}
	return err
}

// disconnect ends the connection, so that the next request makes a new one.
func (s *server) disconnect() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil {
		s.current.end(errors.New("it was restarted"))
	}
}

// await returns once the attempt to connect is over.
func (c *connection) await(ctx context.Context) error {
	select {
	case <-c.ready:
		return context.Cause(c.alive)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// request runs do on a live session. It runs it a second time, on a new session,
// only if the server cannot have seen the first.
func request[Result any](ctx context.Context, s *server, do func(context.Context, *mcp.ClientSession) (Result, error)) (result Result, err error) {
	for first := true; ; first = false {
		c := s.connection()
		if err := c.await(ctx); err != nil {
			return result, events.Errorf(events.CodeUnavailable, "MCP server %s is not connected, so nothing ran: %v", s.name, err)
		}
		var r receipt
		if result, err = do(context.WithValue(ctx, receiptKey{}, &r), c.session); err == nil || ctx.Err() != nil {
			return result, err
		}
		if r.sent.Load() == 0 && first {
			c.end(c.explain(err))
			continue
		}
		if answer, ok := errors.AsType[*jsonrpc.Error](err); ok && answer.Code != codeNoAnswer {
			return result, fmt.Errorf("MCP server %s: %s", s.name, answer.Message)
		}
		return result, events.Errorf(events.CodeUnavailable, "MCP server %s failed during the call, whose outcome is unknown: %v", s.name, c.explain(err))
	}
}

// codeNoAnswer is the code that the SDK gives a transport's own failures.
const codeNoAnswer = -32005

// state describes the server in one line.
func (s *server) state() string {
	s.mu.Lock()
	c, catalog := s.current, s.catalog
	s.mu.Unlock()
	switch {
	case s.Disabled:
		return "disabled"
	case c == nil:
		return "idle"
	}
	select {
	case <-c.ready:
	default:
		return "connecting"
	}
	switch err := context.Cause(c.alive); {
	case err == nil:
		return "connected: " + catalog.summary()
	case c.session == nil:
		return "failed: " + err.Error()
	default:
		return "disconnected: " + err.Error()
	}
}
