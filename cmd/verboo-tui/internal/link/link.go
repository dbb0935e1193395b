// Package link is the terminal's connection to one session on the bus.
package link

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	// batchPause caps how often Next returns, and so how often a stream is drawn.
	batchPause = 25 * time.Millisecond
	backlog    = 1 << 14
)

// An Update has one field set.
type Update struct {
	Event     *events.Event
	Delta     *events.Delta
	Asked     *Question
	Withdrawn *Question
}

// A Question is open until it is answered or withdrawn.
type Question struct {
	events.Question
	answer chan events.Answer
}

// Answer may be called once.
func (q *Question) Answer(a events.Answer) { q.answer <- a }

// A Link follows a session. Updates wait in order, however long, until Next takes them.
type Link struct {
	// Main is the main agent as it was on opening.
	Main events.Agent

	client *sdk.Client
	ctx    context.Context
	detach func()
	joined bool

	mu      sync.Mutex
	pending []Update
	arrived chan struct{}
	taken   time.Time
}

// Open opens a session and follows it from before its first event.
func Open(ctx context.Context, client *sdk.Client, request events.OpenRequest) (_ *Link, err error) {
	ctx, cancel := context.WithCancel(ctx)
	k := &Link{client: client, ctx: ctx, detach: cancel, joined: request.Join, arrived: make(chan struct{}, 1)}
	defer func() {
		if err != nil {
			cancel()
		}
	}()
	// One channel keeps events and deltas in order. The session's id is not known yet.
	messages := make(chan *nats.Msg, backlog)
	if err := k.subscribe(events.EventSubject("*", "*"), messages); err != nil {
		return nil, err
	}
	if k.Main, err = sdk.Request(ctx, client, events.OpenSession, request); err != nil {
		return nil, err
	}
	if err := k.subscribe(events.DeltaSubject(k.Main.SessionID), messages); err != nil {
		return nil, err
	}
	mux := wire.Mux{}
	wire.Handle(mux, events.AskUser, k.ask)
	// Questions outlive ctx, so that leaving does not answer them with an error.
	stop, err := wire.Serve(context.WithoutCancel(ctx), client.Conn, events.UserSubject(k.Main.SessionID), mux)
	if err != nil {
		return nil, err
	}
	k.detach = func() { cancel(); stop() }
	go k.pump(messages)
	return k, nil
}

func (k *Link) subscribe(subject string, messages chan *nats.Msg) error {
	sub, err := k.client.Conn.ChanSubscribe(subject, messages)
	if err == nil {
		context.AfterFunc(k.ctx, func() { _ = sub.Unsubscribe() }) // fails only on a closed connection
	}
	return err
}

func (k *Link) pump(messages <-chan *nats.Msg) {
	deltas := events.DeltaSubject(k.Main.SessionID)
	own, shared := events.EventSubject(k.Main.SessionID, ""), events.EventSubject(events.KernelSession, "")
	for {
		select {
		case <-k.ctx.Done():
			return
		case msg := <-messages:
			if msg.Subject == deltas {
				if d := new(events.Delta); wire.Unmarshal(msg.Data, d) == nil {
					k.add(Update{Delta: d})
				}
			} else if strings.HasPrefix(msg.Subject, own) || strings.HasPrefix(msg.Subject, shared) {
				if e := new(events.Event); wire.Unmarshal(msg.Data, e) == nil {
					k.add(Update{Event: e})
				}
			}
		}
	}
}

func (k *Link) ask(ctx context.Context, asked events.Question) (events.Answer, error) {
	q := &Question{Question: asked, answer: make(chan events.Answer, 1)}
	k.add(Update{Asked: q})
	select {
	case a := <-q.answer:
		return a, nil
	case <-ctx.Done():
		k.add(Update{Withdrawn: q})
		return events.Answer{}, events.Errorf(events.CodeCancelled, "the question was not answered")
	}
}

func (k *Link) add(u Update) {
	k.mu.Lock()
	k.pending = append(k.pending, u)
	k.mu.Unlock()
	select {
	case k.arrived <- struct{}{}:
	default:
	}
}

// Next waits for updates and returns all that there are. It reports false once
// the link is closed. One goroutine calls it at a time.
func (k *Link) Next() ([]Update, bool) {
	select {
	case <-k.ctx.Done():
		return nil, false
	case <-k.arrived:
	}
	time.Sleep(batchPause - time.Since(k.taken))
	k.mu.Lock()
	defer k.mu.Unlock()
	updates := k.pending
	k.pending, k.taken = nil, time.Now()
	return updates, true
}

// Journal reads all that an agent has recorded.
func (k *Link) Journal(agent string) ([]*events.Event, error) {
	var all []*events.Event
	for e, err := range k.client.Journal(k.ctx, events.JournalRequest{Ref: k.Ref(agent)}) {
		if err != nil {
			return nil, err
		}
		all = append(all, e)
	}
	return all, nil
}

// Recent returns the events of the last turns in order, those of workers too,
// and counts the turns before them.
func (k *Link) Recent(turns int) (recent []*events.Event, skipped int, err error) {
	if recent, err = k.Journal(events.MainAgent); err != nil {
		return nil, 0, err
	}
	var starts []int
	for i, e := range recent {
		if e.Name == events.TaskStarted {
			starts = append(starts, i)
		}
	}
	if len(starts) == 0 {
		return recent, 0, nil
	}
	if skipped = max(0, len(starts)-turns); skipped > 0 {
		recent = recent[starts[skipped]:]
	}
	since := recent[0].Time
	agents, err := k.client.List(k.ctx, k.Main.Ref)
	if err != nil {
		return nil, 0, err
	}
	for _, agent := range agents {
		if agent.AgentID == events.MainAgent || agent.Result != nil && agent.Result.Time.Before(since) {
			continue
		}
		journal, err := k.Journal(agent.AgentID)
		if err != nil {
			return nil, 0, err
		}
		recent = append(recent, slices.DeleteFunc(journal, func(e *events.Event) bool { return e.Time.Before(since) })...)
	}
	slices.SortStableFunc(recent, func(a, b *events.Event) int { return a.Time.Compare(b.Time) })
	return recent, skipped, nil
}

// Ref names an agent of the session.
func (k *Link) Ref(agent string) events.Ref {
	return events.Ref{SessionID: k.Main.SessionID, AgentID: agent}
}

// Close stops the session's work, and closes it, unless the session was only joined.
func (k *Link) Close(ctx context.Context) error {
	defer k.detach()
	if k.joined {
		return nil
	}
	stopped := k.client.Stop(ctx, events.StopRequest{Ref: k.Main.Ref, Reason: "the user left the session"})
	_, closed := sdk.Request(ctx, k.client, events.CloseSession, k.Main.Ref)
	return errors.Join(stopped, closed)
}
