package node_test

import (
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/queue"
	"github.com/verboo-kernel/verboo/internal/scripted"
	"github.com/verboo-kernel/verboo/internal/wire"
)

// A world is a user's machine, from which "verboo task" is run with some flags.
type world struct {
	*e2e.World
	flags []string
}

func newWorld(t testing.TB, replies ...scripted.Reply) *world {
	return &world{World: e2e.New(t, replies...)}
}

func (w *world) serve(flags ...string) *e2e.Process {
	w.T.Helper()
	p := w.Start(append([]string{"serve"}, flags...)...)
	e2e.Eventually(w.T, "the server's start", func() bool {
		if !e2e.Alive(p.Cmd.Process.Pid) && !strings.Contains(p.Wait().Stderr, "verboo: serving") {
			w.T.Fatalf("the server ended: %s", p.Stderr())
		}
		return strings.Contains(p.Stderr(), "verboo: serving")
	})
	w.T.Cleanup(func() {
		if w.T.Failed() {
			w.T.Logf("the server said:\n%.6000s", p.Stderr())
		}
	})
	return p
}

func (w *world) task(args ...string) e2e.Result {
	w.T.Helper()
	return w.Run(append(append([]string{"task"}, args...), w.flags...)...)
}

func (w *world) submit(prompt string, flags ...string) (id string) {
	w.T.Helper()
	return strings.TrimSpace(w.task(append([]string{"submit", prompt}, flags...)...).Want(0).Stdout)
}

func (w *world) show(id string) (e queue.Entry) {
	w.T.Helper()
	e2e.NoError(w.T, wire.Unmarshal([]byte(w.task("show", "--json", id).Want(0).Stdout), &e))
	return e
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// failUntilRecovered has each task give up once release is called, and a
// fallback agent whose prompt says RECOVER succeed.
func (w *world) failUntilRecovered() (release func()) {
	hold := make(chan struct{})
	w.Model.Handle(func(r *scripted.Request) scripted.Reply {
		if strings.Contains(r.Messages[0].Text, "RECOVER") {
			return scripted.Say("Recovered.")
		}
		reply := scripted.GiveUp(r.Messages[0].Text)
		reply.Hold = hold
		return reply
	})
	return func() { close(hold) }
}
