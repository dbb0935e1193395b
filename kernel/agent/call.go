package agent

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/usertext"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/kernel/gate"
	"github.com/verboo-kernel/verboo/kernel/host"
	"github.com/verboo-kernel/verboo/kernel/mask"
)

const (
	// A result is cut to this, or to about a quarter of a small window.
	resultBytes      = 128 << 10
	leastResultBytes = 4 << 10
	errorBytes       = 16 << 10
)

// A call is one use of a tool on its way through guards, gate and plugin.
type call struct {
	*Agent
	event  events.Event // as at PreToolUse
	tool   *host.Tool
	access events.Access
	flaw   error // why it cannot run at all
	events.CallRequest
	// step is nil for a plugin's call, which is not recorded.
	step *step

	result events.ToolResult
}

// Call runs a tool for a plugin.
func (a *Agent) Call(ctx context.Context, r events.CallRequest) (events.ToolResult, error) {
	c := a.newCall(r, "call_"+newID(), wire.Addressee(ctx), nil)
	err := c.run(ctx)
	return c.result, err
}

func (a *Agent) newCall(r events.CallRequest, id, plugin string, shared *step) *call {
	a.s.mu.Lock()
	defer a.s.mu.Unlock()
	c := &call{Agent: a, CallRequest: r, step: shared, tool: a.s.Host.Offers().Tool(r.Name)}
	c.event = events.Event{Name: events.PreToolUse, Scope: a.scope(), ToolName: r.Name, ToolUseID: id, ToolInput: r.Input, Plugin: plugin}
	if a.busy() {
		c.event.TaskSubject = a.task.subject
	}
	switch {
	case c.tool == nil:
		c.flaw = events.Errorf(events.CodeNotFound, "There is no tool named %q. Use one of those that you were given.", r.Name)
	case !r.Approved && !has(a.limits(), r.Name), shared != nil && !host.Matches(c.tool.Filter, &events.Event{Scope: c.event.Scope}):
		c.flaw = events.Errorf(events.CodeDenied, "%s is not among this agent's tools now.", r.Name)
	default:
		c.flaw = c.parse()
	}
	return c
}

func (c *call) parse() error {
	input, access, err := c.tool.Parse(c.event.ToolInput)
	if err == nil {
		c.event.ToolInput, c.access, c.event.Writes = input, access, gate.Writes(access)
	}
	return err
}

// run returns an error if the tool did not run.
func (c *call) run(ctx context.Context) error {
	note, err := c.admit(ctx)
	if err == nil && c.step != nil {
		err = c.journal.Err()
		if c.event.Writes {
			c.step.writing.Lock() // a guard may have amended a reading call
			defer c.step.writing.Unlock()
			err = c.step.sync()
		}
	}
	if ctx.Err() != nil {
		err = events.Errorf(events.CodeCancelled, "This call did not run: %v", context.Cause(ctx))
	}
	if err != nil {
		refused := c.next(events.ToolRefused)
		refused.Error, refused.ErrorCode, refused.ToolResponse = err.Error(), events.CodeOf(err), err.Error()
		if verdict := c.s.Consult(ctx, refused); ctx.Err() == nil {
			refused.ToolResponse = strings.TrimSpace(refused.ToolResponse + "\n\n" + verdict.Context)
			c.result.End = cmp.Or(c.result.End, verdict.End)
		}
		c.keep(refused)
		return err
	}
	began := time.Now()
	result, err := c.tool.Run(ctx, c.toolCall())
	if err != nil {
		result = events.ToolResult{Error: err.Error()}
	}
	result.End = cmp.Or(result.End, c.result.End)
	c.result = result
	c.conclude(ctx, time.Since(began), events.CodeOf(err), note)
	return nil
}

// admit passes the guards and then the gate, and returns the guards' context.
func (c *call) admit(ctx context.Context) (note string, err error) {
	if c.flaw != nil {
		return "", c.flaw
	}
	given := c.event.ToolInput
	verdict := c.s.Consult(ctx, &c.event)
	c.result.End = verdict.End
	if !slices.Equal(given, c.event.ToolInput) {
		err = c.parse()
	}
	c.keep(c.next(events.PreToolUse))
	if verdict.Decision == events.Deny {
		return "", refusal(verdict)
	}
	if err != nil {
		return "", err
	}
	if err := c.permit(ctx, verdict); err != nil {
		return "", err
	}
	return verdict.Context, c.spareSecrets()
}

// spareSecrets refuses to write the mask's placeholder to a file that holds a
// secret. The model has seen the one for the other, and would destroy it.
func (c *call) spareSecrets() error {
	if c.access.Writes == "" || !bytes.Contains(c.event.ToolInput, []byte(mask.Placeholder)) {
		return nil
	}
	text, _ := usertext.Read(c.s.Gate.Resolve(c.event.Cwd, c.access.Writes)) // what cannot be read was not seen
	if c.s.Mask.Text(text) == text {
		return nil
	}
	return events.Errorf(events.CodeInvalid, "This call did not run: %s holds a key that is shown to you as %s, and the key would be lost. "+
		"Edit only the text around it.", c.access.Writes, mask.Placeholder)
}

func (c *call) conclude(ctx context.Context, took time.Duration, code events.Code, note string) {
	r, e := &c.result, c.next(events.PostToolUse)
	e.Outcome, e.DurationMs, e.ToolResponse = events.Success, millis(took), cmp.Or(r.Text, r.Error)
	e.Images, e.Diff, e.Data, e.Delivers = r.Images, clip.Middle(r.Diff, resultBytes), r.Data, r.Delivers
	if r.Error != "" {
		e.Name, e.Outcome, e.Error, e.ErrorCode = events.PostToolUseFailure, events.Failed, clip.Middle(r.Error, errorBytes), code
	}
	if r.Error != "" && ctx.Err() != nil {
		e.Outcome, e.IsInterrupt = events.Cancelled, true
		e.ToolResponse = "This call was interrupted, and may have run in part.\n\n" + e.ToolResponse
	}
	if c.step != nil {
		e.ToolResponse = c.fit(c.s.Mask.Text(e.ToolResponse))
	}
	response := e.ToolResponse
	if verdict := c.s.Consult(ctx, e); ctx.Err() == nil {
		note = strings.TrimSpace(strings.Join([]string{note, verdict.Context, verdict.Reason}, "\n\n"))
		r.End = cmp.Or(r.End, verdict.End)
	}
	if e.ToolResponse != response {
		r.Text = e.ToolResponse
	}
	if note != "" {
		e.ToolResponse += "\n\n" + note
	}
	c.keep(e)
}

// fit cuts a result to the room that the model has, which its tool does not know.
func (c *call) fit(result string) string {
	c.s.mu.Lock()
	room := min(resultBytes, max(c.window, leastResultBytes))
	c.s.mu.Unlock()
	if len(result) <= room {
		return result
	}
	return fmt.Sprintf("%s\n[The middle was cut to fit your window. To see it, ask for parts of under %d bytes.]", clip.Middle(result, room), room)
}

func (c *call) next(name events.Name) *events.Event {
	e := c.event
	e.ID, e.Name = "", name
	return &e
}

func (c *call) keep(e *events.Event) {
	if c.step != nil {
		c.note(e)
	}
}

func (c *call) toolCall() events.ToolCall {
	e := &c.event
	return events.ToolCall{Scope: e.Scope, ID: e.ToolUseID, Name: e.ToolName, Input: e.ToolInput, Plugin: e.Plugin}
}
