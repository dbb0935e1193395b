package host

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/kernel/bus"
)

// Limits on calls that name none.
const (
	toolTimeout = 2 * time.Minute
	callTimeout = 30 * time.Second
)

func timeout(ms int64, otherwise time.Duration) time.Duration {
	if ms == 0 {
		return otherwise
	}
	return time.Duration(ms) * time.Millisecond
}

// call starts the plugin if need be and makes one request of it, which is never
// repeated. A negative limit is none.
func call[Request, Result any](ctx context.Context, p *plugin, limit time.Duration, verb events.Verb[Request, Result], request Request) (result Result, err error) {
	running, err := p.instance(ctx)
	if err != nil {
		return result, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(running.alive, func() { cancel(wire.ErrGone) })()
	defer running.watch()()
	p.calls.Add(1)
	if limit > 0 {
		defer time.AfterFunc(limit, func() {
			cancel(events.Errorf(events.CodeTimeout, "timeout: plugin %s did not answer within %v", p.name, limit))
		}).Stop()
	}
	result, err = wire.Call(ctx, p.host.Conn, events.PluginSubject(p.name), verb, request)
	switch {
	case errors.Is(err, wire.ErrGone):
		err = events.Errorf(events.CodeUnavailable, "plugin %s stopped during the call, whose outcome is unknown: %v", p.name, context.Cause(running.alive))
	case errors.Is(err, nats.ErrNoResponders):
		running.kill(errors.New("it left the bus"))
		err = events.Errorf(events.CodeUnavailable, "plugin %s is not on the bus, so the call was not made", p.name)
	case errors.Is(err, nats.ErrMaxPayload):
		err = fmt.Errorf("the call is larger than the limit of %d MB", bus.MaxMessage>>20)
	}
	return result, err
}
