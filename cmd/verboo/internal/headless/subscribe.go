package headless

import (
	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
)

// Subscribe calls handle with the events of a name, of every session, in order.
func Subscribe(conn *nats.Conn, name events.Name, handle func(*events.Event)) (*nats.Subscription, error) {
	return conn.Subscribe(events.EventSubject("*", name), func(msg *nats.Msg) {
		if e := new(events.Event); wire.Unmarshal(msg.Data, e) == nil {
			handle(e)
		}
	})
}

// IsNotice reports whether an event's text is for the user, whatever else is shown.
func IsNotice(e *events.Event) bool {
	return e.Name == events.Shown && e.Slot == events.SlotNotice || e.Name == events.PluginChanged
}

// catchUp returns when every event that has arrived is printed.
func catchUp(conn *nats.Conn) {
	done := make(chan struct{})
	if conn.Barrier(func() { close(done) }) == nil {
		<-done
	}
}
