package sdktest_test

import (
	"context"
	"slices"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
	"github.com/verboo-kernel/verboo/plugins/sdk/sdktest"
)

type topic struct {
	About string `json:"about"`
}

func poet() *sdk.Plugin {
	write := func(ctx context.Context, call *sdk.Call, in topic) (events.ToolResult, error) {
		poem, err := call.Host.Complete(ctx, events.CompleteRequest{Ref: call.Ref, Prompt: "A poem about " + in.About})
		return events.ToolResult{Text: poem.Text}, err
	}
	return &sdk.Plugin{Name: "poet", Offers: sdk.Offers{
		Tools: []sdk.Tool{{Name: "Poem", Run: sdk.Func(write)}},
		Commands: []sdk.Command{{
			Command: events.Command{Name: "say", Slash: true},
			Run: func(_ context.Context, _ *sdk.Host, call events.CommandCall) (events.CommandResult, error) {
				return events.CommandResult{Output: call.Text}, nil
			},
		}},
		Contexts: []sdk.Context{{
			Context: events.Context{Name: "place"},
			Take:    func(_ context.Context, _ *sdk.Host, call events.ContextCall) (string, error) { return call.Cwd, nil },
		}},
		Subscriptions: []sdk.Subscription{{
			Subscription: events.Subscription{Events: []events.Name{events.TaskCompleted}, Filter: `outcome == "failed"`},
			Handle: func(ctx context.Context, host *sdk.Host, e *events.Event) error {
				host.Show(ctx, e.Ref, events.SlotNotice, "alas, "+e.TaskSubject)
				return nil
			},
		}},
	}}
}

func TestAPluginRunsWithoutAKernel(t *testing.T) {
	b := sdktest.Start(t, poet(), events.Setup{}, sdktest.On(events.Complete, func(r events.CompleteRequest) (events.Completed, error) {
		return events.Completed{Text: r.Prompt + "!"}, nil
	}))
	if got, err := b.Call("Poem", `{"about": "rain"}`); got.Text != "A poem about rain!" {
		t.Errorf("Call: %+v, %v", got, err)
	}
	if _, err := b.Call("Poem", `{"about": 1}`); events.CodeOf(err) != events.CodeInvalid {
		t.Errorf("Call with a number: %v", err)
	}
	if got, err := b.Command("say", "a", "b"); got.Output != "a b" {
		t.Errorf("Command: %+v, %v", got, err)
	}
	if got, err := b.Context("place"); got != b.Scope.Cwd {
		t.Errorf("Context: %q, %v", got, err)
	}
	b.Publish(&events.Event{Name: events.TaskCompleted, Outcome: events.Success, TaskSubject: "one"})
	b.Publish(&events.Event{Name: events.TaskCompleted, Outcome: events.Failed, TaskSubject: "two"})
	if got := b.Shown(); !slices.Equal(got, []string{"alas, two"}) {
		t.Errorf("Shown: %q", got)
	}
}
