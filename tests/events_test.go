package tests

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
	"github.com/verboo-kernel/verboo/internal/wire"
)

func startFollowing(w *e2e.World, args ...string) *e2e.Process {
	p := w.Start(append([]string{"events"}, args...)...)
	e2e.Eventually(w.T, "verboo events", func() bool { return strings.Contains(p.Stderr(), "following") })
	return p
}

func stopFollowing(p *e2e.Process) string {
	p.Signal(syscall.SIGINT)
	return p.Wait().Want(0).Stdout
}

func TestEventsMissesNothingOfAnyRun(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Model.Thread("delegate", scripted.Call("Agent", scripted.Args{"prompt": strings.Repeat("a long brief ", 4000)}), scripted.Say("done"))
	w.Model.Handle(func(*scripted.Request) scripted.Reply { return scripted.Say("done") })
	w.Headless("earlier", "--session-id", "old").Want(0)
	earlier := len(w.Events())

	all, named := startFollowing(w, "--json"), startFollowing(w, "taskcompleted")
	for _, run := range []*e2e.Process{
		w.Start("run", "-p", "delegate"), w.Start("run", "-p", "short"), w.Start("run", "-p", "again", "--resume", "old"),
	} {
		run.Wait().Want(0)
	}

	var got, want []string
	for _, e := range w.Events()[earlier:] {
		if e.Name != events.Acknowledged {
			want = append(want, fmt.Sprint(e.ID, e.Name, len(e.TaskDescription)))
		}
	}
	for line := range strings.Lines(stopFollowing(all)) {
		var e events.Event
		e2e.NoError(t, wire.Unmarshal([]byte(line), &e))
		got = append(got, fmt.Sprint(e.ID, e.Name, len(e.TaskDescription)))
	}
	slices.Sort(got)
	if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("got %q\nwant %q", got, want)
	}
	if text := stopFollowing(named); strings.Count(text, "\n") != 4 || strings.Count(text, "TaskCompleted") != 4 {
		t.Errorf("got:\n%s", text)
	}
}

func TestEventsAreServedReadOnlyToTheExampleNotifier(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.GiveUp("no luck with "+e2e.Key))
	relay := startFollowing(w, "--listen", "127.0.0.1:0")
	for _, pair := range regexp.MustCompile(`(NATS_\w+)=(\S+)`).FindAllStringSubmatch(relay.Stderr(), -1) {
		w.Env[pair[1]] = pair[2]
	}
	notifier := w.Launch(w.Command(e2e.Build(t, "./examples/notifier")))
	e2e.Eventually(t, "the notifier", func() bool { return strings.Contains(notifier.Stderr(), "listening") })

	if _, err := nats.Connect(w.Env["NATS_URL"], nats.Token("wrong"), nats.Timeout(e2e.Limit)); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("a wrong token got %v", err)
	}
	conn, err := nats.Connect(w.Env["NATS_URL"], nats.Token(w.Env["NATS_TOKEN"]), nats.Timeout(e2e.Limit),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	e2e.NoError(t, err)
	defer conn.Close()
	_ = conn.Publish("verboo.events.x.TeamMessage", []byte(`{"hook_event_name": "TeamMessage", "text": "forged"}`))
	e2e.Eventually(t, "the refusal", func() bool { return conn.LastError() != nil })

	w.Headless("the job").Want(1)
	stopFollowing(relay)
	said := notifier.Wait().Want(0).Stdout
	e2e.Contains(t, said, `Task "the job" ended as failed`, "no luck")
	if strings.Contains(said, "forged") || strings.Contains(said, e2e.Key) {
		t.Errorf("the notifier said %s", said)
	}
}

func TestEventsRefusesBadArguments(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	e2e.Contains(t, w.Run("events", "Stop,SessionEnd").Want(2).Stderr, "with spaces between")
	e2e.Contains(t, w.Run("events", "--listen=4222").Want(2).Stderr, "HOST:PORT")
	e2e.Contains(t, w.Run("events", "--listen", strings.TrimPrefix(w.Model.URL, "http://")).Want(2).Stderr, "in use")
}
