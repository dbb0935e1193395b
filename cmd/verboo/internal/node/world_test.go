package node_test

import (
	"strconv"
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

func (w *world) awaitFile(path string) {
	w.T.Helper()
	e2e.Eventually(w.T, path, func() bool { return w.Exists(path) && w.Read(path) != "" })
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func pidIn(w *world, path string) int {
	pid, err := strconv.Atoi(strings.TrimSpace(w.Read(path)))
	e2e.NoError(w.T, err)
	return pid
}
