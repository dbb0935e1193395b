package e2e

import (
	"github.com/verboo-kernel/verboo/internal/scripted"
)

// Tools has the model make the calls in one reply of a headless run, and returns
// the results that it was given.
func (w *World) Tools(calls []scripted.Reply, flags ...string) []scripted.Result {
	w.T.Helper()
	w.Model.Add(scripted.Calls(calls...), scripted.Say("done"))
	if r := w.Headless("go", flags...); r.Code != 3 { // which says that a call lacked approval
		r.Want(0)
	}
	return w.Model.Last().Results()
}
