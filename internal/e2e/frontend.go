package e2e

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// A Session is an interactive verboo, with the test as its front end.
type Session struct {
	*sdk.Client
	events.Ref
	Process *Process
	Setup   events.FrontEndSetup

	w         *World
	stdin     io.Closer
	questions chan *Question

	mu      sync.Mutex
	seen    []events.Event
	awaited map[string]bool
}

// A Question waits for the test's answer.
type Question struct {
	events.Question
	// Withdrawn is closed when the answer is no longer wanted.
	Withdrawn <-chan struct{}
	answer    chan events.Answer
}

// Answer answers the question.
func (q *Question) Answer(a events.Answer) { q.answer <- a }

// Open starts "verboo run" and opens the session that the flags ask for.
func (w *World) Open(flags ...string) *Session {
	w.T.Helper()
	relay := filepath.Join(w.T.TempDir(), "front-end")
	w.Write(relay, "#!/bin/sh\ncat <&3\necho\nread -r _ || true\n")
	cmd := w.Command(Binary(w.T), append([]string{"run", "--front-end", relay}, flags...)...)
	stdin, err := cmd.StdinPipe()
	NoError(w.T, err)
	s := &Session{w: w, stdin: stdin, Process: w.Launch(cmd), questions: make(chan *Question), awaited: map[string]bool{}}
	w.T.Cleanup(func() { _ = stdin.Close(); s.Process.Wait() })
	Eventually(w.T, "the front end's setup", func() bool {
		select {
		case <-s.Process.ended:
			w.T.Fatalf("verboo ended: %s", s.Process.Stderr())
		default:
		}
		return strings.HasSuffix(s.Process.Stdout(), "\n")
	})
	NoError(w.T, wire.Unmarshal([]byte(s.Process.Stdout()), &s.Setup))
	conn, err := wire.Connect(s.Setup.Bus, nats.Timeout(Limit))
	NoError(w.T, err)
	w.T.Cleanup(conn.Close)
	s.Client = sdk.NewClient(conn)

	_, err = conn.Subscribe(events.AllEvents, func(msg *nats.Msg) {
		var e events.Event
		if wire.Unmarshal(msg.Data, &e) == nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.seen = append(s.seen, e)
		}
	})
	NoError(w.T, err)
	mux := wire.Mux{}
	wire.Handle(mux, events.AskUser, s.ask)
	_, err = wire.Serve(w.T.Context(), conn, events.UserSubject("*"), mux)
	NoError(w.T, err)
	s.Ref = Must(s, events.OpenSession, s.Setup.Open).Ref
	return s
}

func (s *Session) ask(ctx context.Context, asked events.Question) (events.Answer, error) {
	q := &Question{asked, ctx.Done(), make(chan events.Answer, 1)}
	select {
	case s.questions <- q:
	case <-ctx.Done():
	}
	select {
	case answer := <-q.answer:
		return answer, nil
	case <-ctx.Done():
		return events.Answer{}, ctx.Err()
	}
}

// Try makes a request of the kernel.
func Try[In, Out any](s *Session, verb events.Verb[In, Out], in In) (Out, error) {
	ctx, cancel := context.WithTimeout(context.Background(), Limit)
	defer cancel()
	return sdk.Request(ctx, s.Client, verb, in)
}

// Must is Try, and ends the test if the request fails.
func Must[In, Out any](s *Session, verb events.Verb[In, Out], in In) Out {
	s.w.T.Helper()
	out, err := Try(s, verb, in)
	if err != nil {
		s.w.T.Fatalf("%s: %v\nstderr: %s", verb, err, s.Process.Stderr())
	}
	return out
}

// Submit types a prompt or a /command, and does not wait for the task.
func (s *Session) Submit(text string) events.Submitted {
	s.w.T.Helper()
	return Must(s, events.Submit, events.SubmitRequest{Ref: s.Ref, Text: text})
}

// Settled waits for the main agent's task, and returns its result.
func (s *Session) Settled() *events.Event {
	s.w.T.Helper()
	return Must(s, events.Wait, events.WaitRequest{Ref: s.Ref}).Result
}

// Turn is Submit and then Settled.
func (s *Session) Turn(text string) *events.Event {
	s.w.T.Helper()
	s.Submit(text)
	return s.Settled()
}

// Interrupt does what Esc does.
func (s *Session) Interrupt() {
	s.w.T.Helper()
	Must(s, events.StopAgent, events.StopRequest{Ref: s.Ref})
}

// Question waits for the next question.
func (s *Session) Question() *Question {
	s.w.T.Helper()
	return Receive(s.w.T, "a question", s.questions)
}

// Plugin returns a plugin's status.
func (s *Session) Plugin(name string) events.PluginStatus {
	s.w.T.Helper()
	all := Must(s, events.GetStatus, events.None{}).Plugins
	at := slices.IndexFunc(all, func(p events.PluginStatus) bool { return p.Manifest.Name == name })
	if at < 0 {
		s.w.T.Fatalf("there is no plugin %s", name)
	}
	return all[at]
}

// Seen returns the published events with these names, or all, that have arrived.
func (s *Session) Seen(names ...events.Name) []events.Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.seen), func(e events.Event) bool { return len(names) > 0 && !slices.Contains(names, e.Name) })
}

// Await waits for a published event that has the name, passes the checks, and was
// not returned before.
func (s *Session) Await(name events.Name, checks ...func(events.Event) bool) (found events.Event) {
	s.w.T.Helper()
	Eventually(s.w.T, "the event "+string(name), func() bool {
		for _, found = range s.Seen(name) {
			if !s.awaited[found.ID] && !slices.ContainsFunc(checks, func(check func(events.Event) bool) bool { return !check(found) }) {
				s.awaited[found.ID] = true
				return true
			}
		}
		return false
	})
	return found
}

// Close quits, as the user would.
func (s *Session) Close() Result {
	s.w.T.Helper()
	_ = s.stdin.Close()
	return s.Process.Wait()
}

// Kill ends verboo with SIGKILL, and then the front end, which holds its output open.
func (s *Session) Kill() {
	s.w.T.Helper()
	s.Process.Signal(syscall.SIGKILL)
	WaitGone(s.w.T, s.Process.Cmd.Process.Pid)
	s.Close()
}
