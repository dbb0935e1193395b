package sdk

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
)

// A Tool is something that the model can call; see [events.Tool].
type Tool struct {
	Name        string
	Description string
	Touches     events.Touches
	Filter      string
	TimeoutMs   int64
	Ordered     bool
	Run         Handler
	// Preview, if set, returns the Diff that Run would make, and changes nothing.
	Preview Handler
}

// A Handler runs a tool's calls. Its error becomes the call's failure, which
// the model reads.
type Handler struct {
	Schema json.RawMessage
	Handle func(ctx context.Context, call *Call) (events.ToolResult, error)
}

// A Call is one use of a tool.
type Call struct {
	events.ToolCall
	Host *Host
}

// Func makes a Handler whose schema is that of the struct Input. A field is
// required unless its json tag says omitempty, and its jsonschema tag describes it.
func Func[Input any](run func(ctx context.Context, call *Call, in Input) (events.ToolResult, error)) Handler {
	schema, err := jsonschema.For[Input](nil)
	if err != nil {
		panic(fmt.Sprintf("sdk.Func: %v", err))
	}
	return Typed(string(JSON(schema)), run)
}

// Typed is Func with a schema written out. That can say more, such as which
// values an argument takes, and costs nothing at start-up.
func Typed[Input any](schema string, run func(ctx context.Context, call *Call, in Input) (events.ToolResult, error)) Handler {
	return Handler{
		Schema: json.RawMessage(schema),
		Handle: func(ctx context.Context, call *Call) (events.ToolResult, error) {
			var in Input
			if err := wire.Unmarshal(call.Input, &in); err != nil {
				return events.ToolResult{}, events.Errorf(events.CodeInvalid, "invalid arguments: %v", err)
			}
			return run(ctx, call, in)
		},
	}
}

// Text is the result of a call that succeeded.
func Text(text string) (events.ToolResult, error) { return events.ToolResult{Text: text}, nil }

// JSON encodes a value for a Data or Input field. It panics on a type that JSON
// cannot hold.
func JSON[T any](v T) json.RawMessage {
	data, err := wire.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("sdk.JSON: %v", err))
	}
	return data
}

func (t Tool) declaration() events.Tool {
	return events.Tool{
		ToolSpec: events.ToolSpec{Name: t.Name, Description: t.Description, Schema: t.Run.Schema},
		Touches:  t.Touches, Filter: t.Filter, TimeoutMs: t.TimeoutMs, Ordered: t.Ordered, Previews: t.Preview.Handle != nil,
	}
}

// Progress shows the user how far the call has come, in place of what it showed before.
func (c *Call) Progress(ctx context.Context, text string) {
	_ = tell(ctx, c.Host.Client, events.Show, events.ShowRequest{Ref: c.Ref, Slot: events.SlotProgress, Text: text, ToolUseID: c.ID}) // as in Show
}
