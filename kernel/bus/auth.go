package bus

import (
	"github.com/nats-io/nats-server/v2/server"

	"github.com/verboo-kernel/verboo/events"
)

type authenticator struct{ bus *Bus }

func (a authenticator) Check(c server.ClientAuthentication) bool {
	a.bus.mu.Lock()
	g, ok := a.bus.grants[c.GetOpts().Token]
	a.bus.mu.Unlock()
	if ok {
		c.RegisterUser(&server.User{Username: g.name, Permissions: g.permissions()})
	}
	return ok
}

func (g grant) permissions() *server.Permissions {
	reads := []string{events.AllEvents, events.DeltaSubject("*")}
	switch g.role {
	case Kernel:
		return nil
	case Plugin:
		reads = append(reads, events.PluginSubject(g.name)+".*")
	case FrontEnd:
		reads = append(reads, events.UserSubject("*")+".*")
	default:
		// Wider subscriptions are admitted, and see only what is not denied.
		return &server.Permissions{
			Publish: &server.SubjectPermission{Deny: []string{">"}},
			Subscribe: &server.SubjectPermission{Deny: []string{
				events.KernelSubject(">"), events.PluginSubject(">"), events.UserSubject(">"), events.InboxPrefix(">"),
			}},
		}
	}
	return &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: []string{events.KernelSubject(g.name) + ".*"}},
		Subscribe: &server.SubjectPermission{Allow: append(reads, events.InboxPrefix(g.name)+".>")},
		// One reply to each request that the client received, however late.
		Response: &server.ResponsePermission{MaxMsgs: 1, Expires: -1},
	}
}
