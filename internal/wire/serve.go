package wire

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/events"
)

// A Mux maps verbs to their handlers.
type Mux map[string]Handler

// A Handler returns the encoded reply to an encoded request.
type Handler func(ctx context.Context, request []byte) ([]byte, error)

// Handle sets the handler of a verb.
func Handle[Request, Result any](m Mux, verb events.Verb[Request, Result], handle func(context.Context, Request) (Result, error)) {
	m[string(verb)] = func(ctx context.Context, data []byte) ([]byte, error) {
		var request Request
		if err := Unmarshal(data, &request); err != nil {
			return nil, events.Errorf(events.CodeInvalid, "read %s request: %v", verb, err)
		}
		result, err := handle(ctx, request)
		if err != nil {
			return nil, err
		}
		return Marshal(events.Reply[Result]{Result: result})
	}
}

type addresseeKey struct{}

// Addressee returns the token before the verb in the subject of the request
// that ctx belongs to. On a KernelSubject that is the client who asks.
func Addressee(ctx context.Context) string {
	name, _ := ctx.Value(addresseeKey{}).(string)
	return name
}

type server struct {
	mux      Mux
	handlers sync.WaitGroup
	handling atomic.Int64

	mu      sync.Mutex
	open    map[string]context.CancelFunc
	stopped bool
}

// Serve answers the verbs under subject, each request in a goroutine of its own.
// When it returns, the bus has the subscription. stop cancels the handlers and
// waits for them.
func Serve(ctx context.Context, conn *nats.Conn, subject string, mux Mux) (stop func(), err error) {
	s := &server{mux: mux, open: map[string]context.CancelFunc{}}
	ctx, cancel := context.WithCancel(ctx)
	sub, err := conn.Subscribe(subject+".*", func(msg *nats.Msg) {
		s.accept(ctx, msg)
		s.pace()
	})
	if err == nil {
		err = errors.Join(sub.SetPendingLimits(-1, -1), conn.Flush())
	}
	if err != nil {
		cancel()
		return nil, fmt.Errorf("serve %s: %w", subject, err)
	}
	return func() {
		_ = sub.Unsubscribe() // fails only on a closed connection
		s.mu.Lock()
		s.stopped = true
		s.mu.Unlock()
		cancel()
		s.handlers.Wait()
	}, nil
}

// accept runs in subscription order, so a request is known before its cancellation.
func (s *server) accept(ctx context.Context, msg *nats.Msg) {
	tokens := strings.Split(msg.Subject, ".")
	addressee, verb := tokens[len(tokens)-2], tokens[len(tokens)-1]
	call := addressee + " " + msg.Header.Get(events.CallHeader)

	s.mu.Lock()
	defer s.mu.Unlock()
	// The kernel may publish anywhere, so a client must not choose where it replies.
	misdirected := strings.HasPrefix(msg.Subject, events.KernelSubject("")) && msg.Reply != "" &&
		!strings.HasPrefix(msg.Reply, events.InboxPrefix(addressee)+".")
	if s.stopped || misdirected {
		return
	}
	if verb == events.Cancel {
		if cancel := s.open[call]; cancel != nil {
			cancel()
		}
		return
	}
	ctx, cancel := context.WithCancel(context.WithValue(ctx, addresseeKey{}, addressee))
	s.open[call] = cancel
	s.handling.Add(1)
	s.handlers.Go(func() {
		defer s.handling.Add(-1)
		s.answer(ctx, verb, msg)
		cancel()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.open, call)
	})
}

// pace lets open requests run before more are taken. A burst then waits in the
// subscription, and not as goroutines that all other work would queue behind.
func (s *server) pace() {
	const many = 16
	if s.handling.Load() > many {
		runtime.Gosched()
	}
}

func (s *server) answer(ctx context.Context, verb string, msg *nats.Msg) {
	reply, err := s.run(ctx, verb, msg.Data)
	if err == nil {
		err = msg.Respond(reply)
	}
	if err == nil {
		return
	}
	var failure events.Error
	if known, ok := errors.AsType[*events.Error](err); ok {
		failure = *known
	}
	failure.Message = err.Error()
	if reply, err = Marshal(events.Reply[events.None]{Error: &failure}); err == nil {
		_ = msg.Respond(reply) // the caller wanted no reply, or is gone
	}
}

func (s *server) run(ctx context.Context, verb string, request []byte) (reply []byte, err error) {
	handle := s.mux[verb]
	if handle == nil {
		return nil, events.Errorf(events.CodeNotFound, "no such request: %s", verb)
	}
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic in %s: %v\n%s", verb, p, debug.Stack())
		}
	}()
	return handle(ctx, request)
}
