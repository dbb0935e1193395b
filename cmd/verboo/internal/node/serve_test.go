package node_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"
	"mvdan.cc/sh/v3/shell"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/queue"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func TestATaskIsSubmittedRunAndRead(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scripted.Shell("echo made > made.txt"), scripted.Say("Made it."))
	w.serve(e2e.Bypass, "--metrics-addr", "127.0.0.1:0")

	equal(t, "id", w.submit("make the file", "--id", "one", "--verify", "test -f made.txt"), "one")
	equal(t, "answer", w.task("wait", "one").Want(0).Stdout, "Made it.\n")

	w.submit("make the file", "--id", "one")
	e2e.Contains(t, w.task("submit", "something else", "--id", "one").Want(2).Stderr, "another prompt")
	e2e.Contains(t, w.task("list").Want(0).Stdout, "one  succeeded", "make the file")
	e2e.Contains(t, w.task("show", "one").Want(0).Stdout, "test -f made.txt", "Made it.")
	e2e.Contains(t, w.task("logs", "-f", "one").Want(0).Stdout, "> make the file", "Bash echo made", "passed")
	e2e.Contains(t, w.task("cancel", "one").Want(1).Stderr, "already succeeded")
	e2e.Contains(t, w.task("wait", "two").Want(2).Stderr, "no task two")
	e2e.Contains(t, w.Run("nodes").Want(0).Stdout, "local", "0/1")
	e2e.Contains(t, w.Run("serve").Want(1).Stderr, "already running")
	equal(t, "requests", len(w.Model.Requests()), 2)
}

func TestWithoutAServerEachCommandSaysSo(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	e2e.Contains(t, w.task("list").Want(1).Stderr, "no server is running")
	w.serve().Kill()
	for _, command := range []string{"task submit x", "task list", "task show x", "task logs x", "task wait x", "task cancel x", "attach", "nodes"} {
		e2e.Contains(t, w.Run(strings.Fields(command)...).Want(1).Stderr, "no server is running")
	}
}

func TestASubmissionWaitsForAServerThatIsAboutToStart(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scripted.Say("Done."))
	submission := w.Start("task", "submit", "early", "--id", "one")
	w.serve()
	submission.Wait().Want(0)
	equal(t, "answer", w.task("wait", "one").Want(0).Stdout, "Done.\n")
}

func TestAServerWithoutAModelDoesNotStart(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	e2e.Contains(t, w.Run("serve", "--model", "nowhere/coder").Want(2).Stderr, "nowhere")
}

func TestWaitExitsAsARunWould(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Model.Thread("unchecked", scripted.Say("Done."))
	w.Model.Thread("unapproved", scripted.Shell("touch x"), scripted.Say("I may not."))
	w.Model.Thread("denied", scripted.Read("secret.txt"), scripted.Say("Refused."))
	w.Write("secret.txt", "the recipe")
	w.serve("--concurrency", "4")

	e2e.Contains(t, w.task("wait", w.submit("unchecked", "--verify", "exit 7")).Want(1).Stderr, "Exit code 7")
	e2e.Contains(t, w.task("wait", w.submit("x", "--agent", "nobody")).Want(2).Stderr, "nobody")
	r := w.task("wait", w.submit("unapproved", "--permission-mode", "bypassPermissions")).Want(3)
	e2e.Contains(t, r.Stdout+r.Stderr, "I may not.", "needs approval")
	equal(t, "a wider mode was granted", w.Exists("x"), false)
	w.task("wait", w.submit("denied", "--disallowedTools", "Read(secret.txt)")).Want(0)
	equal(t, "refusals", len(w.Events(events.ToolRefused)), 2)
}

func TestATaskWorksInAWorktree(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scripted.Shell("echo made > made.txt"), scripted.Say("Made it."))
	w.Commit()
	w.serve(e2e.Bypass)

	e2e.Contains(t, w.task("wait", w.submit("make it", "--worktree", "--verify", "test -f made.txt")).Want(0).Stdout, "Branch: verboo/")
	equal(t, "the project has the file", w.Exists("made.txt"), false)
}

func TestAfterHoldsATaskAndNoSlot(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	first, _, release := scripted.Held(scripted.Say("1"))
	w.Model.Thread("first", first)
	w.Model.Thread("second", scripted.Say("2"))
	w.Model.Thread("other", scripted.GiveUp("no"))
	w.serve("--concurrency", "2")

	w.submit("first", "--id", "a")
	w.submit("second", "--id", "b", "--after", "a")
	w.submit("other", "--id", "c")
	w.submit("never", "--id", "d", "--after", "b,c")
	e2e.Contains(t, w.task("wait", "d").Want(1).Stderr, "task c, which ended as failed")
	e2e.Eventually(t, "b to be held", func() bool { return w.show("b").Status == queue.Held })
	release()

	w.task("wait", "b").Want(0)
	e2e.Contains(t, w.task("submit", "x", "--after", "none").Want(2).Stderr, "no task none")
}

func TestAKilledServerGoesOnFromTheJournal(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Model.Thread("long", scripted.Shell("echo once >> count"), scripted.Shell("echo once >> began; sleep 600"), scripted.Say("Went on."))
	w.Model.Thread("queued", scripted.Say("Ran."))
	server := w.serve(e2e.Bypass)
	long, queued, cancelled := w.submit("long"), w.submit("queued"), w.submit("cancelled")
	w.task("cancel", cancelled).Want(0)
	e2e.Eventually(t, "the second command", func() bool { return w.Exists("began") && w.Read("began") != "" })
	waiting := w.Start("task", "wait", long)

	server.Kill()
	waiting.Wait().Want(1)
	w.serve(e2e.Bypass)

	equal(t, "answer", w.task("wait", long).Want(0).Stdout, "Went on.\n")
	w.task("wait", queued).Want(0)
	w.task("wait", cancelled).Want(130)
	equal(t, "calls", w.Read("count")+w.Read("began"), "once\nonce\n")
	if !w.show(long).Ended.Before(w.show(queued).Started) {
		t.Error("the interrupted task did not come first")
	}
}

func TestOnlyTheTaskThatKillsItsServerIsSetAside(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	arrivals := make(chan string, 100)
	done := make(chan struct{})
	w.Model.Handle(func(r *scripted.Request) scripted.Reply {
		name := "bystander"
		if strings.Contains(r.Messages[0].Text, "killer") {
			name = "killer"
		}
		arrivals <- name
		if name == "bystander" {
			return scripted.Reply{Text: "Done.", Hold: done}
		}
		return scripted.Never()
	})
	server := w.serve("--concurrency", "2")
	killer, bystander := w.submit("killer"), w.submit("bystander")
	for crash := 1; crash <= 2; crash++ {
		for range 2 {
			e2e.Receive(t, "a request of each task", arrivals)
		}
		server.Kill()
		if crash == 2 {
			close(done)
		}
		server = w.serve("--concurrency", "2")
	}
	for arrived := ""; arrived != "killer"; {
		arrived = e2e.Receive(t, "the killer's third request", arrivals)
	}
	server.Kill()
	w.serve("--concurrency", "2")

	e2e.Contains(t, w.task("wait", killer).Want(1).Stderr, "set aside")
	w.task("wait", bystander).Want(0)
	equal(t, "the bystander's crashes", w.show(bystander).Crashes, 2)
}

func TestCancelStopsTheToolsAndSigtermDrains(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	slow, _, release := scripted.Held(scripted.Say("Finished."))
	w.Model.Thread("sleep", scripted.Shell("echo $$ > pid; sleep 600"))
	w.Model.Thread("slow", slow)
	w.Model.Thread("later", scripted.Say("Later."))
	server := w.serve(e2e.Bypass)
	sleeper, running, later := w.submit("sleep"), w.submit("slow"), w.submit("later")
	pid := w.AwaitPID("pid")

	w.task("cancel", sleeper).Want(0)
	e2e.WaitGone(t, pid)
	w.Model.WaitRequests(2)
	server.Signal(syscall.SIGTERM)
	e2e.Eventually(t, "the drain", func() bool { return w.show(running).Draining })
	release()
	server.Wait().Want(0)

	equal(t, "requests", len(w.Model.Requests()), 2)
	w.serve()
	w.task("wait", later).Want(0)
	equal(t, "attempts", w.show(running).Attempt, 1)
	equal(t, "status", w.show(running).Status, queue.Succeeded)
}

func TestRecoveryComesAfterTheCooldown(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write(".verboo/hook-chains.json", `{"version": 1, "rules": [{"id": "again", "cooldownMs": 2000,
		"trigger": {"event": "TaskCompleted", "outcome": "failed"},
		"actions": [{"type": "spawn_fallback_agent", "promptTemplate": "RECOVER"}]}]}`)
	release := w.failUntilRecovered()
	w.serve("--hook-chains", "--concurrency", "2")
	ids := []string{w.submit("apples"), w.submit("pears")}
	w.Model.WaitRequests(2)
	release()

	for _, id := range ids {
		equal(t, "answer", w.task("wait", id).Want(0).Stdout, "Recovered.\n")
	}
	equal(t, "attempts", w.show(ids[0]).Attempt+w.show(ids[1]).Attempt, 3)
	equal(t, "requests", len(w.Model.Requests()), 4)
}

func TestAnyClientSubmitsWithItsToken(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scripted.Say("Hello."))
	w.serve()
	dir := queue.DirOf(w.Project())
	address, err := dir.Address()
	e2e.NoError(t, err)
	info, err := os.Stat(dir.AddressFile())
	e2e.NoError(t, err)
	equal(t, "mode", info.Mode().Perm(), 0o600)
	conn, err := nats.Connect(address.URL, nats.Token(address.SubmitToken), nats.Timeout(e2e.Limit))
	e2e.NoError(t, err)
	defer conn.Close()

	for id, c := range map[string]struct {
		payload, says string
		status        int
	}{
		"good":     {`{"prompt": "greet"}`, "Hello.", 0},
		"text":     {`greet`, "cannot be read", 2},
		"misspelt": {`{"prompt": "greet", "verfy": "true"}`, "verfy", 2},
		"loop":     {`{"prompt": "greet", "after": ["loop"]}`, "not submitted before", 2},
		"command":  {`{"prompt": "/plugins"}`, "only the server's owner", 2},
		"verify":   {`{"prompt": "greet", "verify": "touch ran"}`, "does not allow the verify command", 2},
	} {
		_, err := conn.Request("verboo.task.local."+id, []byte(c.payload), e2e.Limit)
		e2e.NoError(t, err)
		r := w.task("wait", id).Want(c.status)
		e2e.Contains(t, r.Stdout+r.Stderr, c.says)
	}
	again, err := conn.Request("verboo.task.local.good", []byte(`{"prompt": "greet"}`), e2e.Limit)
	e2e.NoError(t, err)
	e2e.Contains(t, string(again.Data), "maximum messages per subject")
}

func TestTheExampleUnitsCommandServes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scripted.Shell("go test -h"), scripted.Say("Done."))
	_, line, _ := strings.Cut(w.Read(filepath.Join(e2e.Root(t), "examples/serve/verboo.service")), "verboo serve")
	line, _, _ = strings.Cut(line, "\n")
	flags, err := shell.Fields(line, nil)
	e2e.NoError(t, err)
	w.serve(flags...)

	w.task("wait", w.submit("test it")).Want(0)
}
