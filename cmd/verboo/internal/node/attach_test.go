package node_test

import (
	"context"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

func TestAnAttachedUserSteersAndApproves(t *testing.T) {
	t.Parallel()
	call, _, release := scripted.Held(scripted.Shell("touch approved"))
	w := newWorld(t, call, scripted.Say("Done."))
	w.serve()
	id := w.submit("touch it", "--disallowedTools", "WebFetch")
	w.Model.WaitRequests(1)

	c, setup := w.attach()
	main, err := sdk.Request(t.Context(), c, events.OpenSession, setup.Open)
	e2e.NoError(t, err)
	mux := wire.Mux{}
	wire.Handle(mux, events.AskUser, func(context.Context, events.Question) (events.Answer, error) { return events.Answer{Yes: true}, nil })
	_, err = wire.Serve(t.Context(), c.Conn, events.UserSubject(main.SessionID), mux)
	e2e.NoError(t, err)
	_, err = sdk.Request(t.Context(), c, events.Submit, events.SubmitRequest{Ref: main.Ref, Text: "and be brief"})
	e2e.NoError(t, err)
	release()

	w.task("wait", id).Want(0)
	equal(t, "the call ran", w.Exists("approved"), true)
	e2e.Contains(t, w.Model.Requests()[1].LastUser(), "and be brief")
	e2e.Contains(t, w.Run("attach", id).Want(1).Stderr, "verboo run --resume "+main.SessionID)
	_, err = sdk.Request(t.Context(), c, events.OpenSession, setup.Open)
	equal(t, "joining an ended session", events.CodeOf(err), events.CodeNotFound)
}

// attach runs "verboo attach" with the test as its front end.
func (w *world) attach() (*sdk.Client, events.FrontEndSetup) {
	w.Write("~/front-end", "#!/bin/sh\ncat <&3\n")
	var setup events.FrontEndSetup
	e2e.NoError(w.T, wire.Unmarshal([]byte(w.Run("attach", "--front-end", w.Path("~/front-end")).Want(0).Stdout), &setup))
	conn, err := wire.Connect(setup.Bus, nats.Timeout(e2e.Limit))
	e2e.NoError(w.T, err)
	w.T.Cleanup(conn.Close)
	return sdk.NewClient(conn), setup
}
