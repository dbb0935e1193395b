package dropin_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func do(how string) scripted.Reply { return scripted.Call("Do", scripted.Args{"text": how}) }

func faultyWorld(t *testing.T) *e2e.World {
	w := world(t)
	install(w, "faulty", "faulty")
	return w
}

func TestSessionOutlivesAPluginsFault(t *testing.T) {
	t.Parallel()
	for how, want := range map[string][2]string{
		"exit":            {"exit status 9", "done"},
		"freeze":          {"it hung", "done"},
		"garbage":         {"done", "done"},
		"flood":           {"it flooded the bus", "is off"},
		"flood elsewhere": {"it flooded the bus", "is off"},
	} {
		t.Run(how, func(t *testing.T) {
			w := faultyWorld(t)
			w.Model.Add(do(how), do("nothing"))
			_, stderr := ask(t, w)
			for i, request := range w.Model.Requests()[1:] {
				e2e.Contains(t, request.LastResult().Text, want[i])
			}
			if how == "garbage" {
				e2e.Contains(t, w.Run("plugin", "logs", "faulty").Stdout, "|garbage|")
			} else {
				e2e.Contains(t, stderr, "faulty", want[0])
			}
		})
	}
}

func TestCrashLoopEndsUntilReload(t *testing.T) {
	w := faultyWorld(t)
	user := w.Open()
	before := starts(w, "faulty")
	for range 7 {
		w.Model.Add(do("exit"))
	}
	w.Model.Add(scripted.Say("done"))
	user.Turn("go")
	e2e.Contains(t, w.Model.Last().LastResult().Text, "is off")
	if n := starts(w, "faulty") - before; n != 5 {
		t.Errorf("it was started %d times", n)
	}
	e2e.Contains(t, user.Submit("/plugins").Output, "failed")
	user.Submit("/plugins reload")
	w.Model.Add(do("nothing"), scripted.Say("done"))
	user.Turn("again")
	e2e.Contains(t, w.Model.Last().LastResult().Text, "done")
}

func TestEagerCrashLoopIsNamed(t *testing.T) {
	w := world(t)
	install(w, "crashing", "crashing")
	user := w.Open()
	for !strings.Contains(user.Submit("/plugins").Output, "failed") {
		user.Await(events.PluginChanged)
	}
	w.Model.Add(scripted.Say("done"))
	if end := user.Turn("go"); end.Outcome != events.Success {
		t.Errorf("the turn ended as %s: %s", end.Outcome, end.Error)
	}
}

func TestHungContextHoldsUpOneStart(t *testing.T) {
	w := world(t)
	install(w, "slow-context", "slow-context")
	_, stderr := ask(t, w)
	e2e.Contains(t, stderr, "slow-context.news is left out", "over 2s")

	// From now on it answers. If its text is missing all the same, verboo did not wait for it.
	w.Write("~/answer", "")
	hasNews := func() bool {
		user := w.Open()
		defer user.Close()
		w.Model.Add(scripted.Say("done"))
		user.Turn("go")
		e2e.Eventually(t, "its start", func() bool { return listed(user.Submit("/plugins").Output, "slow-context")[2] == "running" })
		return strings.Contains(w.Model.Last().System, "fresh news")
	}
	if hasNews() {
		t.Error("the next start waited for it too")
	}
	e2e.Eventually(t, "its return", hasNews)
}

func TestHungPromptGuardHoldsUpOnePrompt(t *testing.T) {
	w := world(t)
	install(w, "slow-guard", "slow-guard")
	_, stderr := ask(t, w)
	e2e.Contains(t, stderr, "plugin slow-guard", "over 1.5s")

	// From now on it answers. If its text is missing all the same, verboo did not wait for it.
	w.Write("~/answer", "")
	user := w.Open()
	isHeard := func() bool {
		w.Model.Add(scripted.Say("done"))
		user.Turn("go")
		return w.Model.Last().Contains("a word from the guard")
	}
	if isHeard() {
		t.Error("the next prompt waited for it too")
	}
	e2e.Eventually(t, "its return", isHeard)
}

func TestStuckSubscriberIsSwitchedOff(t *testing.T) {
	if !e2e.RunsAll() {
		t.Skip("waits for a minute: set VERBOO_TEST_ALL=1")
	}
	w := world(t)
	install(w, "stuck", "stuck")
	w.Model.Add(scripted.Say("done"))
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	var output strings.Builder
	verboo := w.Command(e2e.Binary(t), "run", "-p", "go")
	verboo.Stdout, verboo.Stderr = &output, &output
	e2e.NoError(t, verboo.Start())
	context.AfterFunc(ctx, func() { _ = verboo.Process.Kill() })
	if err := verboo.Wait(); err != nil {
		t.Error(err)
	}
	e2e.Contains(t, output.String(), "done", "is off: it hung twice")
}

func TestLogHoldsALineThatIsNoHandshake(t *testing.T) {
	w := world(t)
	w.Run("plugin", "check", put(w, userDir(w)+"/hello", script("echo greetings")))
	e2e.Contains(t, w.Run("plugin", "logs", "hello").Stdout, "greetings")
}

// listed returns the cells of a plugin's row.
func listed(table, name string) []string {
	_, rest, _ := strings.Cut(table, "\n"+name+" ")
	return strings.Fields(name + " " + rest)[:5]
}

func TestListShowsARunningSessionsPlugins(t *testing.T) {
	w := faultyWorld(t)
	w.Model.Add(do("exit"), do("fork"), scripted.Reply{Text: "done", Hold: make(chan struct{})})
	verboo := w.Start("run", "-p", "go")
	pid := e2e.PIDs(w.Model.WaitRequests(3)[2].LastResult().Text)[0]
	row := func() string { return strings.Join(listed(w.Run("plugin", "list").Stdout, "faulty"), " ") }
	e2e.Contains(t, row(), fmt.Sprintf("faulty drop-in running %d 1", pid))
	verboo.Kill()
	e2e.Contains(t, row(), "faulty drop-in idle - 0")
}

func TestPluginsEndWithVerboo(t *testing.T) {
	t.Parallel()
	e2e.LeavesNoProcess(t, faultyWorld, do("fork"), 2) // the plugin and its child
}

func TestPluginIsConfinedToItsOwnSubjects(t *testing.T) {
	w := faultyWorld(t)
	w.Model.Add(do("overstep"))
	request, _ := ask(t, w)
	if got := request.LastResult().Text; got != "subscribe "+events.EventSubject("*", "*") {
		t.Errorf("it could:\n%s", got)
	}
}
