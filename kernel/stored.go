package kernel

import (
	"cmp"
	"context"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/kernel/agent"
)

// list gives only the Refs of a session that is not open, which may be named by
// the start of its id.
func (k *Kernel) list(ctx context.Context, ref events.Ref) ([]events.Agent, error) {
	if _, err := k.session(ref.SessionID); err == nil {
		return onAgent(k, (*agent.Agent).List)(ctx, ref)
	}
	session, err := k.Store.Find(ref.SessionID)
	if err != nil {
		return nil, err
	}
	workers, err := k.Store.Workers(session)
	var agents []events.Agent
	for _, id := range append([]string{events.MainAgent}, workers...) {
		agents = append(agents, events.Agent{Scope: events.Scope{Ref: events.Ref{SessionID: session, AgentID: id}}})
	}
	return agents, err
}

// readJournal also reads a session that is not open.
func (k *Kernel) readJournal(ctx context.Context, r events.JournalRequest) (events.Page, error) {
	id := cmp.Or(r.AgentID, events.MainAgent)
	if _, err := k.session(r.SessionID); err == nil || !events.IsName(r.SessionID) || !events.IsName(id) {
		return onAgent(k, (*agent.Agent).Journal)(ctx, r)
	}
	return agent.ReadPage(k.Store.Path(r.SessionID, id), r)
}
