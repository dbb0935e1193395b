package e2e

import (
	"syscall"
	"testing"

	"github.com/verboo-kernel/verboo/internal/scripted"
)

// LeavesNoProcess has the model make a call whose result is the ids of count
// processes. It ends verboo in good order, by a hang-up and by a kill, each in a
// world of its own, and waits for those processes to end too.
func LeavesNoProcess(t *testing.T, world func(*testing.T) *World, call scripted.Reply, count int) {
	for name, signal := range map[string]syscall.Signal{"quit": 0, "hang-up": syscall.SIGHUP, "kill": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			w, release := world(t), make(chan struct{})
			w.Model.Add(call, scripted.Reply{Text: "done", Hold: release})
			verboo := w.Start("run", "-p", Bypass, "go")
			pids := PIDs(w.Model.WaitRequests(2)[1].LastResult().Text)
			if len(pids) != count {
				t.Fatalf("the processes are %v, want %d", pids, count)
			}
			if signal == 0 {
				close(release)
			} else {
				verboo.Signal(signal)
			}
			verboo.Wait()
			for _, pid := range pids {
				WaitGone(t, pid)
			}
		})
	}
}
