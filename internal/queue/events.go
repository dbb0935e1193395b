package queue

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/wire"
)

const (
	// TaskEnded announces the result of a queued task, whether or not it ever ran.
	TaskEnded events.Name = "QueuedTaskEnded"
	// TaskOption is the option of a session that holds its queued task's id.
	TaskOption = "queued_task"
	// SessionFilter selects the events of such a session, which may begin long after its kernel.
	SessionFilter = `options.` + TaskOption + ` != ""`

	// DenyOption holds a task's deny rules, as a JSON list. The remote plugin enforces them.
	DenyOption = "queued_deny"

	teamMessage events.Name = "TeamMessage"

	subjectBytes = 100
	contentBytes = 16 << 10
)

// Lifecycle returns the names of the events that the event stream keeps.
func Lifecycle() []events.Name {
	return []events.Name{
		events.SessionStart, events.SessionEnd, events.AgentSpawned, events.TaskStarted, events.TaskCompleted, events.TaskStopped,
		events.PostToolUseFailure, events.ToolRefused, "Verified", "RuleDecided", "ActionDecided", "ChainSettled", teamMessage,
	}
}

// Outline returns what the stream keeps of an event: who did what, and how it
// ended. With content it adds what people, models and tools wrote, shortened.
func Outline(e *events.Event, content bool) *events.Event {
	o := &events.Event{
		ID: e.ID, Time: e.Time, Name: e.Name, Plugin: e.Plugin,
		Scope: events.Scope{
			Ref: e.Ref, AgentType: e.AgentType, ParentID: e.ParentID, TaskID: e.TaskID, RootTaskID: e.RootTaskID,
			Depth: e.Depth, ChainDepth: e.ChainDepth, StandsFor: e.StandsFor, PermissionMode: e.PermissionMode,
		},
		Outcome: e.Outcome, ErrorCode: e.ErrorCode, DurationMs: e.DurationMs, TaskStatus: e.TaskStatus, Turns: e.Turns,
		ToolName: e.ToolName, Model: e.Model, Attempt: e.Attempt, RetryInMs: e.RetryInMs, Usage: e.Usage,
	}
	if id := e.Options[TaskOption]; id != "" {
		o.Options = map[string]string{TaskOption: id}
	}
	short := func(text string) string { return clip.Middle(text, contentBytes) }
	if e.Name == teamMessage {
		o.Text, o.Data = outlineMessage(e.Data)
	}
	if content {
		o.Text = short(e.Text)
		if len(e.Data) <= 4*contentBytes {
			o.Data = e.Data
		}
		o.Cwd, o.Source, o.Reason, o.Error, o.TaskSubject = e.Cwd, e.Source, short(e.Reason), short(e.Error), e.TaskSubject
		o.TaskDescription, o.LastAssistantMessage, o.ToolResponse = short(e.TaskDescription), short(e.LastAssistantMessage), short(e.ToolResponse)
		if len(e.ToolInput) <= contentBytes {
			o.ToolInput = e.ToolInput
		}
	}
	return o
}

// outlineMessage returns the text and data of a team message, in the wording that
// its sender gave for readers who may not see content.
func outlineMessage(data []byte) (string, []byte) {
	type wording struct {
		Summary string `json:"summary"`
		Message string `json:"message"`
	}
	var m struct {
		Team       string   `json:"team"`
		Recipients []string `json:"recipients"`
		RuleID     string   `json:"rule_id,omitempty"`
		wording
		Outline wording `json:"outline,omitzero"`
	}
	_ = wire.Unmarshal(data, &m) // what is not read is not sent
	m.wording, m.Outline = wording{m.Outline.Summary, clip.Middle(m.Outline.Message, contentBytes)}, wording{}
	data, _ = wire.Marshal(m) // strings always encode
	return strings.TrimSuffix("Message to "+strings.Join(m.Recipients, ", ")+": "+m.Summary, ": "), data
}

// Record returns once the stream has an event.
func (s *Store) Record(ctx context.Context, e *events.Event) error {
	msg, err := message(e)
	if err == nil {
		_, err = try(ctx, func(ctx context.Context) (*jetstream.PubAck, error) { return s.js.PublishMsg(ctx, msg) })
	}
	return err
}

// Publish sends an event to the stream and its subscribers, and does not wait.
func Publish(conn *nats.Conn, e *events.Event) error {
	msg, err := message(e)
	if err != nil {
		return err
	}
	return conn.PublishMsg(msg)
}

func message(e *events.Event) (*nats.Msg, error) {
	data, err := wire.Marshal(e)
	subject := events.EventSubject(cmp.Or(e.SessionID, events.KernelSession), e.Name)
	return &nats.Msg{Subject: subject, Data: data, Header: nats.Header{jetstream.MsgIDHeader: {e.ID}}}, err
}

func (q *Queue) announce(ctx context.Context, e *Entry) {
	outcomes := map[Status]events.Outcome{Succeeded: events.Success, Failed: events.Failed, Cancelled: events.Cancelled}
	ended := &events.Event{
		ID: NewID() + NewID(), Time: e.Ended, Name: TaskEnded, Attempt: e.Attempt, Usage: e.Result.Usage,
		Scope:       events.Scope{Ref: events.Ref{SessionID: e.Session}, Options: map[string]string{TaskOption: e.ID}},
		TaskSubject: clip.Line(e.Task.Prompt, subjectBytes), Error: clip.Middle(e.Result.Error, contentBytes),
	}
	ended.SetOutcome(outcomes[e.Status])
	_ = q.Record(ctx, ended) // the state has the result
}

// Follow visits the stream's events from a time on, and then new ones until ctx ends.
func (s *Store) Follow(ctx context.Context, since time.Time, visit func(*events.Event) error) error {
	config := jetstream.OrderedConsumerConfig{DeliverPolicy: jetstream.DeliverByStartTimePolicy, OptStartTime: &since}
	return read(ctx, s.events, config, true, func(msg jetstream.Msg, _ *jetstream.MsgMetadata) error {
		if e := new(events.Event); wire.Unmarshal(msg.Data(), e) == nil {
			return visit(e)
		}
		return nil
	})
}
