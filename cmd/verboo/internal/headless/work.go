package headless

import (
	"context"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/exitcode"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// stopLimit bounds the wait for a task that was told to stop.
const stopLimit = 15 * time.Second

var errInterrupted = events.Errorf(events.CodeCancelled, "the run was interrupted")

// An Ending is what came of a prompt.
type Ending struct {
	events.Submitted
	// Result is nil if no task ran.
	Result *events.Event
}

// Work submits a prompt, and waits until the task that it starts has settled.
func Work(ctx context.Context, c *sdk.Client, agent events.Ref, prompt string) (end Ending, err error) {
	end.Submitted, err = sdk.Request(ctx, c, events.Submit, events.SubmitRequest{Ref: agent, Text: prompt})
	if err != nil || end.TaskID == "" {
		return end, err
	}
	settled, err := c.Wait(ctx, events.WaitRequest{Ref: agent})
	end.Result = settled.Result
	return end, err
}

// Leave closes a session once it is quiet. If ctx ends first, it stops the
// session's work, and leaves it open.
func Leave(ctx context.Context, c *sdk.Client, main events.Ref) error {
	if _, err := sdk.Request(ctx, c, events.CloseSession, main); ctx.Err() == nil {
		return err
	}
	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopLimit)
	defer cancel()
	_ = c.Stop(stopping, events.StopRequest{Ref: main, Reason: errInterrupted.Message}) // the kernel's end stops the rest
	return errInterrupted
}

// Judge returns the answer, exit status and error of a run that met err, and
// that may have lacked an approval.
func (end Ending) Judge(err error, unapproved bool) (answer string, status int, _ error) {
	switch e := end.Result; {
	case e != nil && e.Outcome != events.Success:
		return e.LastAssistantMessage, exitcode.OfTask(e), &events.Error{Code: e.ErrorCode, Message: e.Error}
	case err != nil:
		return end.Output, exitcode.Of(err), err
	case e == nil:
		return end.Output, end.ExitCode, nil
	case unapproved:
		return e.LastAssistantMessage, exitcode.Unapproved, nil
	}
	return end.Result.LastAssistantMessage, 0, nil
}
