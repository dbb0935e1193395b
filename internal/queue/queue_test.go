package queue

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
)

func serve(t testing.TB, dir Dir) (*Server, *Queue) {
	server, err := dir.Serve(t.Context())
	e2e.NoError(t, err)
	t.Cleanup(server.Close)
	return server, server.Queue(Local)
}

func work(t testing.TB, q *Queue, run func(context.Context, *Entry) Result) {
	w := &Worker{
		Node: Local, Queues: []*Queue{q}, Concurrency: 8, Lease: DefaultLease, Log: func(string) {},
		Run: func(ctx context.Context, _ *Queue, e *Entry) Result { return run(ctx, e) },
	}
	wait, err := w.Start(t.Context())
	e2e.NoError(t, err)
	t.Cleanup(wait)
}

func TestEachTaskOfAGraphRunsOnceAndAfterThoseItNeeds(t *testing.T) {
	t.Parallel()
	const tasks = 60
	_, q := serve(t, Dir(t.TempDir()))
	var ran [tasks]atomic.Int32
	work(t, q, func(_ context.Context, e *Entry) Result {
		i, _ := strconv.Atoi(e.ID)
		ran[i].Add(1)
		if i > 0 && (ran[i/2].Load() == 0 || ran[i/3].Load() == 0) {
			t.Errorf("task %d ran early", i)
		}
		return Result{}
	})
	for i := range tasks {
		task := Task{Prompt: "go"}
		if i > 0 {
			task.After = []string{fmt.Sprint(i / 2), fmt.Sprint(i / 3)}
		}
		e2e.NoError(t, q.Submit(t.Context(), fmt.Sprint(i), task))
	}
	for i := range tasks {
		e, err := q.Wait(t.Context(), fmt.Sprint(i))
		e2e.NoError(t, err)
		if e.Status != Succeeded || ran[i].Load() != 1 {
			t.Errorf("task %d ran %d times, and %s", i, ran[i].Load(), e.Status)
		}
	}
}

func TestOfRacingResultsOneIsAccepted(t *testing.T) {
	t.Parallel()
	_, q := serve(t, Dir(t.TempDir()))
	e2e.NoError(t, q.Submit(t.Context(), "one", Task{Prompt: "go"}))
	var seen [16]string
	var racing sync.WaitGroup
	for i := range seen {
		racing.Go(func() {
			s, err := q.update(t.Context(), "one", func(s *State) bool { return s.end(Result{Answer: fmt.Sprint(i)}) })
			seen[i] = fmt.Sprint(s.Result.Answer, err)
		})
	}
	racing.Wait()
	for _, answer := range seen {
		if answer != seen[0] {
			t.Fatalf("the writers disagree: %q", seen)
		}
	}
}

func TestCancellingAHeldTaskFailsThoseAfterIt(t *testing.T) {
	t.Parallel()
	_, q := serve(t, Dir(t.TempDir()))
	work(t, q, func(context.Context, *Entry) Result { <-t.Context().Done(); return Result{} })
	e2e.NoError(t, q.Submit(t.Context(), "a", Task{Prompt: "go"}))
	e2e.NoError(t, q.Submit(t.Context(), "b", Task{Prompt: "go", After: []string{"a"}}))
	changed, stop, err := q.watch("c")
	e2e.NoError(t, err)
	defer stop()
	e2e.NoError(t, q.Submit(t.Context(), "c", Task{Prompt: "go", After: []string{"b"}}))
	e2e.Receive(t, "c to be held", changed)

	_, err = q.Cancel(t.Context(), "b")
	e2e.NoError(t, err)

	if e, err := q.Wait(t.Context(), "c"); err != nil || e.Status != Failed {
		t.Errorf("got %+v, %v", e, err)
	}
}

func TestOnlyEndedTasksThatNoneNeedsAreForgotten(t *testing.T) {
	t.Parallel()
	_, q := serve(t, Dir(t.TempDir()))
	for _, id := range []string{"old", "needed"} {
		e2e.NoError(t, q.Submit(t.Context(), id, Task{Prompt: "go"}))
		_, err := q.Cancel(t.Context(), id)
		e2e.NoError(t, err)
	}
	e2e.NoError(t, q.Submit(t.Context(), "open", Task{Prompt: "go", After: []string{"needed"}}))

	e2e.NoError(t, q.Forget(t.Context(), time.Now().Add(-time.Hour)))
	_, err := q.Get(t.Context(), "old")
	e2e.NoError(t, err)
	e2e.NoError(t, q.Forget(t.Context(), time.Now().Add(time.Hour)))

	e2e.NoError(t, q.Submit(t.Context(), "old", Task{Prompt: "another"}))
	all, err := q.List(t.Context())
	e2e.NoError(t, err)
	var got string
	for _, e := range all {
		got += fmt.Sprintf("%s:%s ", e.ID, e.Status)
	}
	if got != "needed:cancelled open:queued old:queued " {
		t.Errorf("got %s", got)
	}
}

func TestTokensLastAndAllowOnlyTheirOwn(t *testing.T) {
	t.Parallel()
	dir := Dir(t.TempDir())
	first, q := serve(t, dir)
	e2e.NoError(t, q.Record(t.Context(), &events.Event{ID: "1", Name: events.TaskCompleted}))
	first.Close()
	second, _ := serve(t, dir)
	refused := make(chan error, 8)
	connect := func(token string) *nats.Conn {
		conn, err := nats.Connect(second.Address.URL, nats.Token(token), nats.Timeout(patience),
			nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refused <- err }))
		e2e.NoError(t, err)
		t.Cleanup(conn.Close)
		return conn
	}
	reader, submitter := connect(first.Address.ReadToken), connect(first.Address.SubmitToken)

	js, err := jetstream.New(reader)
	e2e.NoError(t, err)
	notifier, err := js.CreateOrUpdateConsumer(t.Context(), eventStream, jetstream.ConsumerConfig{Durable: "notifier"})
	e2e.NoError(t, err)
	missed, err := notifier.Next()
	e2e.NoError(t, err)
	e2e.NoError(t, missed.DoubleAck(t.Context()))

	e2e.NoError(t, reader.Publish("verboo.task.local.x", nil))
	e2e.NoError(t, submitter.Publish("verboo.state.local.x", nil))
	_, err = submitter.SubscribeSync(events.AllEvents)
	e2e.NoError(t, err)
	for range 3 {
		_ = e2e.Receive(t, "the refusal of what a token may not do", refused)
	}
	if _, err := nats.Connect(second.Address.URL, nats.Timeout(patience)); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("a client with no token got %v", err)
	}
}

func TestTheAddressesOfARepositoryShareAQueue(t *testing.T) {
	t.Parallel()
	want := NameOf("https://example.com/acme/app")
	for _, remote := range []string{
		"git@example.com:acme/app.git", "ssh://git@Example.com:22/acme/app.git", "https://ana:secret@example.com/acme/app.git/", "example.com:/acme/app",
	} {
		if got := NameOf(remote); got != want {
			t.Errorf("%s has the queue %s, not %s", remote, got, want)
		}
	}
	if other := NameOf("https://example.com/other/app"); other == want || NameOf("/srv/my app.git") != NameOf("file:///srv/my app/.git") || !events.IsName(NameOf("/srv/é.x")) {
		t.Error("the names do not tell repositories apart, or are no subject tokens")
	}
}
