package main

import (
	"time"

	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/kernel/bus"
)

const (
	loopback        = "127.0.0.1"
	anyLoopbackPort = loopback + ":0"
)

// A relay serves the events of all runs on a bus of its own.
type relay struct {
	bus     *bus.Bus
	conn    *nats.Conn
	readers events.Credentials
}

func startRelay(address string) (*relay, error) {
	host, port, err := splitAddress("listen", address)
	if err != nil {
		return nil, err
	}
	b, err := bus.Start(host, port)
	if err != nil {
		return nil, usage("cannot listen on %s: is the port in use?", address)
	}
	conn, err := b.Connect(b.Grant("_relay", bus.Kernel))
	if err != nil {
		b.Close()
		return nil, err
	}
	return &relay{b, conn, b.Grant("_reader", bus.Observer)}, nil
}

func (r *relay) publish(e *events.Event) error {
	payload, err := wire.Marshal(e)
	if err != nil {
		return err
	}
	return r.conn.Publish(events.EventSubject(e.SessionID, e.Name), payload)
}

func (r *relay) close() {
	_ = r.conn.FlushTimeout(time.Second) // clients get the last events if they can
	r.conn.Close()
	r.bus.Close()
}
