package sdk

import (
	"context"
	"iter"

	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
)

// A Client makes requests of the kernel. Package events documents each of them.
type Client struct{ Conn *nats.Conn }

// NewClient returns a client on a connection that is named as its credentials are.
func NewClient(conn *nats.Conn) *Client { return &Client{Conn: conn} }

// Request makes any request; the methods of Client cover those of plugins.
func Request[In, Out any](ctx context.Context, c *Client, verb events.Verb[In, Out], in In) (Out, error) {
	return wire.Call(ctx, c.Conn, events.KernelSubject(c.Conn.Opts.Name), verb, in)
}

func tell[In any](ctx context.Context, c *Client, verb events.Verb[In, events.None], in In) error {
	_, err := Request(ctx, c, verb, in)
	return err
}

// Spawn starts a worker or a stand-in, and returns at once.
func (c *Client) Spawn(ctx context.Context, r events.SpawnRequest) (events.Agent, error) {
	return Request(ctx, c, events.Spawn, r)
}

// Send steers a running agent, or gives an idle one a new task.
func (c *Client) Send(ctx context.Context, r events.SendRequest) (events.Agent, error) {
	return Request(ctx, c, events.Send, r)
}

// Wait returns when an agent's task has settled, or the time is up.
func (c *Client) Wait(ctx context.Context, r events.WaitRequest) (events.Agent, error) {
	return Request(ctx, c, events.Wait, r)
}

// List returns the agents of a session.
func (c *Client) List(ctx context.Context, session events.Ref) ([]events.Agent, error) {
	return Request(ctx, c, events.List, session)
}

// Stop cancels an agent's task and all below it.
func (c *Client) Stop(ctx context.Context, r events.StopRequest) error {
	return tell(ctx, c, events.StopAgent, r)
}

// SetMode enters or leaves a mode.
func (c *Client) SetMode(ctx context.Context, r events.ModeRequest) error {
	return tell(ctx, c, events.SetMode, r)
}

// Set changes a session's model or permission mode.
func (c *Client) Set(ctx context.Context, r events.SetRequest) (events.Agent, error) {
	return Request(ctx, c, events.Set, r)
}

// Call runs a tool as an agent.
func (c *Client) Call(ctx context.Context, r events.CallRequest) (events.ToolResult, error) {
	return Request(ctx, c, events.Call, r)
}

// Check has the gate judge paths or hosts.
func (c *Client) Check(ctx context.Context, r events.CheckRequest) ([]events.Judgement, error) {
	return Request(ctx, c, events.Check, r)
}

// Policy returns the policy that binds an agent.
func (c *Client) Policy(ctx context.Context, agent events.Ref) (events.Policy, error) {
	return Request(ctx, c, events.GetPolicy, agent)
}

// Complete asks a model.
func (c *Client) Complete(ctx context.Context, r events.CompleteRequest) (events.Completed, error) {
	return Request(ctx, c, events.Complete, r)
}

// Model resolves a model's name, alias or tier.
func (c *Client) Model(ctx context.Context, name string) (events.Model, error) {
	return Request(ctx, c, events.GetModel, name)
}

// History reads a page of an agent's current view.
func (c *Client) History(ctx context.Context, r events.HistoryRequest) (events.History, error) {
	return Request(ctx, c, events.GetHistory, r)
}

// Rewrite gives an agent a new view of its history.
func (c *Client) Rewrite(ctx context.Context, r events.RewriteRequest) error {
	return tell(ctx, c, events.RewriteHistory, r)
}

// Journal yields an agent's recorded events, oldest first, and stops at an error.
func (c *Client) Journal(ctx context.Context, r events.JournalRequest) iter.Seq2[*events.Event, error] {
	return func(yield func(*events.Event, error) bool) {
		for more := true; more; {
			page, err := Request(ctx, c, events.ReadJournal, r)
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range page.Events {
				if !yield(&page.Events[i], nil) {
					return
				}
			}
			r.Cursor, more = page.Cursor, page.More
		}
	}
}

// Record stores and publishes an event of the plugin's own.
func (c *Client) Record(ctx context.Context, e events.Event) error {
	return tell(ctx, c, events.Record, e)
}

// Ask puts a question to the user.
func (c *Client) Ask(ctx context.Context, q events.Question) (events.Answer, error) {
	return Request(ctx, c, events.AskQuestion, q)
}

// Show puts text in a slot. It is lost if the session or the kernel has ended.
func (c *Client) Show(ctx context.Context, to events.Ref, slot events.Slot, text string) {
	_ = tell(ctx, c, events.Show, events.ShowRequest{Ref: to, Slot: slot, Text: text})
}

// Measure updates a declared metric.
func (c *Client) Measure(ctx context.Context, m events.Measurement) error {
	return tell(ctx, c, events.Measure, m)
}

// Consult asks the guards of a point that the plugin declares.
func (c *Client) Consult(ctx context.Context, e events.Event) (events.Verdict, error) {
	return Request(ctx, c, events.Consult, e)
}

// Status describes the plugins.
func (c *Client) Status(ctx context.Context) (events.Status, error) {
	return Request(ctx, c, events.GetStatus, events.None{})
}
