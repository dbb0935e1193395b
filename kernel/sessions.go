package kernel

import (
	"cmp"
	"context"

	"github.com/google/uuid"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/kernel/agent"
)

func (k *Kernel) session(id string) (*agent.Session, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if s := k.sessions[id]; s != nil {
		return s, nil
	}
	return nil, events.Errorf(events.CodeNotFound, "session %q is not open", id)
}

func (k *Kernel) agent(ref events.Ref) (*agent.Agent, error) {
	s, err := k.session(ref.SessionID)
	if err != nil {
		return nil, err
	}
	return s.Agent(ref.AgentID)
}

// openSession attaches to a session that this kernel has open already.
func (k *Kernel) openSession(ctx context.Context, r events.OpenRequest) (_ events.Agent, err error) {
	r.Cwd = cmp.Or(r.Cwd, k.project.Cwd)
	if err := agent.CheckMode(r.PermissionMode); err != nil {
		return events.Agent{}, err
	}
	if r.SessionID, err = k.sessionID(r); err != nil {
		return events.Agent{}, err
	}
	if s, err := k.session(r.SessionID); err == nil && r.Resume {
		s.Attach()
		return s.Main().State(), nil
	}
	if r.Join {
		return events.Agent{}, events.Errorf(events.CodeNotFound, "only a running session can be joined")
	}
	s, err := agent.Open(&k.Runtime, r)
	if err != nil {
		return events.Agent{}, err
	}
	k.mu.Lock()
	k.sessions[r.SessionID] = s
	k.mu.Unlock()
	k.Store.Retain(k.keep) // only now, so that an old session can be resumed
	if err := s.Begin(ctx); err != nil {
		_, _ = k.closeSession(ctx, s.Main().State().Ref) // the refusal is what the user must hear of
		return events.Agent{}, err
	}
	return s.Main().State(), nil
}

func (k *Kernel) sessionID(r events.OpenRequest) (string, error) {
	switch {
	case r.SessionID == "" && r.Resume:
		return k.Store.Latest(r.Cwd)
	case r.SessionID == "":
		return uuid.NewString(), nil
	case r.Resume:
		return k.Store.Find(r.SessionID)
	case !events.IsName(r.SessionID) || r.SessionID == events.KernelSession:
		return "", events.Errorf(events.CodeInvalid, "a session's id must be a UUID, or up to 64 letters, digits, - and _, not %q", r.SessionID)
	}
	return r.SessionID, nil
}

func (k *Kernel) closeSession(ctx context.Context, ref events.Ref) (events.None, error) {
	s, err := k.session(ref.SessionID)
	if err != nil {
		return events.None{}, err
	}
	if err = s.Close(ctx); err == nil || ctx.Err() == nil {
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.sessions, ref.SessionID)
	}
	return events.None{}, err
}
