// Package bus is the embedded NATS server. It listens on loopback, admits only
// clients that were granted a token, and confines each to its role's subjects.
package bus

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
)

// MaxMessage is the size of the largest message on the bus.
const MaxMessage = 32 << 20

// A Role is what a client may do.
type Role int

// Roles.
const (
	Observer Role = iota // reads events and deltas
	Plugin               // also makes requests, and answers the kernel's calls to itself
	FrontEnd             // also makes requests, and answers questions for the user
	Kernel
)

// A Bus is a running server.
type Bus struct {
	server *server.Server

	mu     sync.Mutex
	grants map[string]grant // by token
}

type grant struct {
	name string
	role Role
}

// Start returns a bus that listens on host and port. Port 0 picks a free one.
func Start(host string, port int) (*Bus, error) {
	if port == 0 {
		port = server.RANDOM_PORT
	}
	b := &Bus{grants: map[string]grant{}}
	var err error
	b.server, err = server.NewServer(&server.Options{
		Host: host, Port: port,
		NoLog: true, NoSigs: true, NoSystemAccount: true,
		MaxPayload: MaxMessage, MaxPending: 4 * MaxMessage,
		AuthTimeout: 10,
		// A ping would wake an idle process, and loopback needs none.
		PingInterval: 24 * time.Hour, DisableShortFirstPing: true,
		// A client is cut off for what it leaves unread, and not for how long: the
		// kernel's own connection must outlast a busy or suspended machine.
		WriteDeadline:              24 * time.Hour,
		CustomClientAuthentication: authenticator{b},
	})
	if err != nil {
		return nil, fmt.Errorf("start the bus: %w", err)
	}
	b.server.Start()
	if b.server.Addr() == nil {
		b.server.Shutdown()
		return nil, errors.New("start the bus: cannot listen on " + host)
	}
	return b, nil
}

// Grant returns new credentials for a client, and voids those that it had.
func (b *Bus) Grant(name string, role Role) events.Credentials {
	token := rand.Text()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.revoke(name)
	b.grants[token] = grant{name, role}
	return events.Credentials{URL: b.server.ClientURL(), Name: name, Token: token}
}

// Revoke voids a client's credentials.
func (b *Bus) Revoke(name string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.revoke(name)
}

func (b *Bus) revoke(name string) {
	maps.DeleteFunc(b.grants, func(_ string, g grant) bool { return g.name == name })
}

// RoleOf returns the role that a client was granted, or Observer for none.
func (b *Bus) RoleOf(name string) Role {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, g := range b.grants {
		if g.name == name {
			return g.role
		}
	}
	return Observer
}

// Connect joins the bus from this process, without a socket.
func (b *Bus) Connect(c events.Credentials) (*nats.Conn, error) {
	return wire.Connect(c, nats.InProcessServer(b.server), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
}

// Heard reports whether anyone subscribes to a subject.
func (b *Bus) Heard(subject string) bool {
	return b.server.GlobalAccount().SubscriptionInterest(subject)
}

// Sent counts the messages that a client has published on its open connections,
// whether or not it was allowed to.
func (b *Bus) Sent(name string) (messages int64) {
	if report, err := b.server.Connz(&server.ConnzOptions{User: name}); err == nil {
		for _, c := range report.Conns {
			messages += c.InMsgs
		}
	}
	return messages
}

// SlowConsumers counts the clients that were cut off for falling behind.
func (b *Bus) SlowConsumers() int64 { return b.server.NumSlowConsumers() }

// Close ends every connection. It does not wait long for a client that has
// stopped reading.
func (b *Bus) Close() {
	done := make(chan struct{})
	go func() {
		b.server.Shutdown()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(time.Second):
	}
}
