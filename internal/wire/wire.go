// Package wire is request and reply over NATS, with types and cancellation. The
// kernel, the SDK and the front ends all speak through it.
package wire

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/events"
)

// cancelGrace is how long a cancelled request still waits for its reply, so that
// the handler can end its work and say how far it got.
const cancelGrace = time.Second

// ErrGone as the cause of a cancellation skips the grace: nobody is left to reply.
var ErrGone = errors.New("gone")

var lastCall atomic.Uint64

// Connect joins the bus. A connection that is lost stays lost, since the bus
// ends with its kernel. It is seldom pinged, or a kernel that was suspended for
// some minutes would be given up on, and lose its plugins.
func Connect(c events.Credentials, options ...nats.Option) (*nats.Conn, error) {
	conn, err := nats.Connect(c.URL, append([]nats.Option{
		nats.Name(c.Name), nats.Token(c.Token), nats.CustomInboxPrefix(events.InboxPrefix(c.Name)),
		nats.NoReconnect(), nats.SkipHostLookup(), nats.Timeout(10 * time.Second), nats.PingInterval(24 * time.Hour),
	}, options...)...)
	if err != nil {
		return nil, fmt.Errorf("connect to the bus as %s: %w", c.Name, err)
	}
	return conn, nil
}

// Call sends a request and waits for its reply. If ctx ends first, the handler's
// context is cancelled too.
func Call[Request, Result any](ctx context.Context, conn *nats.Conn, subject string, verb events.Verb[Request, Result], request Request) (Result, error) {
	var reply events.Reply[Result]
	if ctx.Err() != nil {
		return reply.Result, context.Cause(ctx)
	}
	data, err := Marshal(request)
	if err != nil {
		return reply.Result, fmt.Errorf("encode %s: %w", verb, err)
	}
	header := nats.Header{events.CallHeader: {conn.Opts.Name + "-" + strconv.FormatUint(lastCall.Add(1), 10)}}

	waiting, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	defer context.AfterFunc(ctx, func() {
		// If this cannot be sent the connection is closed, which ends the request too.
		_ = conn.PublishMsg(&nats.Msg{Subject: subject + "." + events.Cancel, Header: header})
		if errors.Is(context.Cause(ctx), ErrGone) {
			giveUp()
		} else {
			time.AfterFunc(cancelGrace, giveUp)
		}
	})()

	msg, err := conn.RequestMsgWithContext(waiting, &nats.Msg{Subject: subject + "." + string(verb), Header: header, Data: data})
	if err == nil {
		err = Unmarshal(msg.Data, &reply)
	}
	switch {
	case err == nil && reply.Error == nil:
		return reply.Result, nil
	case ctx.Err() != nil:
		return reply.Result, context.Cause(ctx)
	case err == nil:
		return reply.Result, reply.Error
	default:
		return reply.Result, fmt.Errorf("%s request: %w", verb, err)
	}
}
