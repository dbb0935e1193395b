package queue

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
)

// What one node is asked, on its NodeSubject.
const (
	ReadLog events.Verb[LogRequest, LogPage] = "log"
	// ReadUsage says what a session has spent, which the result of a cancelled task does not.
	ReadUsage events.Verb[LogRequest, events.Usage] = "usage"
	// Attach admits a front end to a session. Only a server that is on no hub answers.
	Attach events.Verb[string, events.FrontEndSetup] = "attach"
)

// What all nodes are asked at once.
const (
	rollCall = "verboo.nodes.status"
	warmKind = "warm"
	// rollCallWait is how long the nodes have to answer after the first one.
	rollCallWait = 300 * time.Millisecond
)

// NodeSubject and a verb take requests to one node.
func NodeSubject(node string) string { return subject("node", node) }

// A LogRequest reads a session's transcript from a cursor on.
type LogRequest struct {
	Queue   string `json:"queue"`
	Session string `json:"session_id"`
	Cursor  int64  `json:"cursor,omitempty"`
}

// A LogPage is a part of a transcript. Its cursor stays where it was at the end.
type LogPage struct {
	Text   string `json:"text"`
	Cursor int64  `json:"cursor"`
}

// A Node describes itself.
type Node struct {
	Name        string    `json:"name"`
	Version     string    `json:"version"`
	Started     time.Time `json:"started"`
	Running     int       `json:"running"`
	Concurrency int       `json:"concurrency"`
	Draining    bool      `json:"draining,omitempty"`
	Queues      []string  `json:"queues"`
	// Warm are the queues for which a worktree is ready.
	Warm []string `json:"warm,omitempty"`
}

// AnswerRollCalls describes a node to whoever asks, until the store closes.
func (s *Store) AnswerRollCalls(describe func() Node) error {
	_, err := s.Conn.Subscribe(rollCall, func(msg *nats.Msg) {
		if data, err := wire.Marshal(describe()); err == nil {
			_ = msg.Respond(data) // the caller is gone
		}
	})
	return err
}

// Nodes returns the nodes that answer, by name.
func (s *Store) Nodes() ([]Node, error) {
	nodes, err := s.rollCall(func(Node) bool { return !s.Shared() })
	slices.SortFunc(nodes, func(a, b Node) int { return strings.Compare(a.Name, b.Name) })
	return nodes, err
}

// rollCall takes answers until they cease, or one is enough.
func (s *Store) rollCall(enough func(Node) bool) ([]Node, error) {
	inbox, err := s.Conn.SubscribeSync(s.Conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer func() { _ = inbox.Unsubscribe() }() // fails only on a closed connection
	nodes := []Node{}
	for err = s.Conn.PublishRequest(rollCall, inbox.Subject, nil); err == nil && (len(nodes) == 0 || !enough(nodes[len(nodes)-1])); {
		wait := rollCallWait
		if len(nodes) == 0 {
			wait = requestLimit
		}
		var msg *nats.Msg
		if msg, err = inbox.NextMsg(wait); err == nil {
			nodes = append(nodes, Node{})
			err = wire.Unmarshal(msg.Data, &nodes[len(nodes)-1])
		}
	}
	if errors.Is(err, nats.ErrTimeout) || errors.Is(err, nats.ErrNoResponders) {
		err = nil
	}
	return nodes, err
}

// Served reports whether a running node takes the queue's tasks.
func (q *Queue) Served() (bool, error) {
	nodes, err := q.rollCall(func(n Node) bool { return slices.Contains(n.Queues, q.Name) })
	return len(nodes) > 0 && slices.Contains(nodes[len(nodes)-1].Queues, q.Name), err
}

// Ask makes a request of one node.
func Ask[In, Out any](ctx context.Context, s *Store, node string, verb events.Verb[In, Out], in In) (Out, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	out, err := wire.Call(ctx, s.Conn, NodeSubject(node), verb, in)
	if errors.Is(err, nats.ErrNoResponders) {
		err = events.Errorf(events.CodeUnavailable, "the node %s is not running", node)
	}
	return out, err
}

// A Warming asks the nodes of a queue to get ready for its tasks.
type Warming struct {
	// Clone lets a node clone a repository that it lists and does not have.
	Clone bool `json:"clone,omitempty"`
}

// Warm returns when the first node has taken the request.
func Warm(ctx context.Context, conn *nats.Conn, queue string, w Warming) error {
	data, err := wire.Marshal(w)
	if err == nil {
		_, err = conn.RequestWithContext(ctx, subject(warmKind, queue), data)
	}
	return err
}

// OnWarming calls warm for each request, one at a time, until the store closes.
func (q *Queue) OnWarming(warm func(Warming)) error {
	_, err := q.Conn.Subscribe(q.subject(warmKind), func(msg *nats.Msg) {
		var w Warming
		if wire.Unmarshal(msg.Data, &w) == nil {
			_ = msg.Respond(nil) // another node was first
			warm(w)
		}
	})
	return err
}
