package hookchain_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

// guarded has the default cooldown and de-duplication, which an event that is
// delivered again must not run into.
const guarded = `{"rules": [{"id": "both", ` + taskFails + `, "actions": [` + spawn + `, ` + notify + `]}, ` + ending + `]}`

func signal(t *testing.T, pid int, s syscall.Signal) {
	t.Helper()
	e2e.NoError(t, syscall.Kill(pid, s))
}

func (w world) expectEachActionOnce() {
	w.T.Helper()
	w.expectCount("fallbacks", len(w.fallbacks()), 1)
	w.expect(w.decided("ActionDecided"), "both:fired", "both:fired", "ending:fired")
	w.expect(w.endings(), "recovered/2")
	w.expectCount("messages", strings.Count(w.Run("team", "inbox", "--json").Want(0).Stdout, "\n"), 2)
}

func TestKillingTheEngineNeitherLosesNorDoublesAnAction(t *testing.T) {
	t.Parallel()
	for _, moment := range []events.Name{events.TaskCompleted, "RuleDecided", events.AgentSpawned, "TeamMessage", "ChainSettled"} {
		t.Run(fmt.Sprint("at ", moment), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, guarded, scripted.GiveUp("no luck"))
			w.Model.Thread(takeover, scripted.Say("Mended."))
			s := w.Open()
			engine := awaitEngine(t, s)
			if moment == events.TaskCompleted {
				signal(t, engine, syscall.SIGSTOP) // so that it cannot have begun
			}
			next, err := s.Conn.SubscribeSync(events.EventSubject("*", moment))
			e2e.NoError(t, err)
			s.Submit("go")
			if _, err := next.NextMsg(e2e.Limit); err != nil {
				t.Fatal(err)
			}
			signal(t, engine, syscall.SIGKILL)

			e2e.Contains(t, s.Settled().LastAssistantMessage, "Mended.")
			s.Close().Want(0)
			w.expectEachActionOnce()
		})
	}
}

func TestAFailureThatACrashLeftUnhandledIsHandledOnResume(t *testing.T) {
	t.Parallel()
	w := newWorld(t, guarded, scripted.GiveUp("no luck"))
	w.Model.Thread(takeover, scripted.Say("Mended."))
	s := w.Open()
	engine := awaitEngine(t, s)
	signal(t, engine, syscall.SIGSTOP)
	s.Submit("go")
	s.Await(events.TaskCompleted)
	s.Kill()
	_ = syscall.Kill(engine, syscall.SIGKILL) // unless it has been swept up

	s = w.Open("--continue")
	e2e.Contains(t, s.Settled().LastAssistantMessage, "Mended.")
	s.Close().Want(0)
	w.expectEachActionOnce()
}
