package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/kernel/mask"
)

const (
	frontEndPoll = 200 * time.Millisecond
	// frontEndGrace is how long an interactive session's front end has to come back.
	frontEndGrace = 10 * time.Second
)

var errNobody = events.Errorf(events.CodeNeedsApproval, "nobody is there to answer")

func (s *Session) attended() bool {
	return s.Bus.Heard(events.UserSubject(s.id) + "." + string(events.AskUser))
}

// Ask puts a question to the session's front end, and again to one that replaces it.
func (a *Agent) Ask(ctx context.Context, q events.Question) (events.Answer, error) {
	s, state := a.s, a.State()
	q.Scope, q.TaskSubject = state.Scope, state.Subject
	if _, err := mask.Encode(s.Mask, &q); err != nil {
		return events.Answer{}, fmt.Errorf("ask the user: %w", err)
	}
	for giveUp := time.Now(); ; {
		asking, withdraw := context.WithCancelCause(ctx)
		go s.watchFrontEnd(asking, withdraw)
		answer, err := wire.Call(asking, s.Conn, events.UserSubject(s.id), events.AskUser, q)
		withdraw(nil)
		switch {
		case errors.Is(err, wire.ErrGone) && s.opened.Interactive:
			giveUp = time.Now().Add(frontEndGrace)
		case errors.Is(err, wire.ErrGone):
		case !errors.Is(err, nats.ErrNoResponders):
			return answer, err
		case time.Now().After(giveUp):
			return answer, errNobody
		default:
			time.Sleep(frontEndPoll)
		}
	}
}

// watchFrontEnd withdraws a question whose front end has gone.
func (s *Session) watchFrontEnd(ctx context.Context, withdraw context.CancelCauseFunc) {
	attachments := func() int {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.attachments
	}
	for asked := attachments(); asked == attachments() && ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-time.After(frontEndPoll):
		}
		if !s.attended() {
			break
		}
	}
	withdraw(wire.ErrGone)
}
