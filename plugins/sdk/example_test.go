package sdk_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// A whole plugin. Build it into ~/.verboo/plugins/, and the model has its tool.
func ExampleServe() {
	type input struct {
		Text string `json:"text"`
	}
	sdk.Serve(&sdk.Plugin{Offers: sdk.Offers{Tools: []sdk.Tool{{
		Name:        "CountWords",
		Description: "Count the words in a text.",
		Touches:     events.Touches{Effect: events.EffectNone},
		Run: sdk.Func(func(_ context.Context, _ *sdk.Call, in input) (events.ToolResult, error) {
			return sdk.Text(fmt.Sprint(len(strings.Fields(in.Text))))
		}),
	}}}})
}

func ExampleFunc() {
	type input struct {
		City string `json:"city" jsonschema:"such as Recife"`
		Days int    `json:"days,omitempty"`
	}
	handler := sdk.Func(func(_ context.Context, _ *sdk.Call, in input) (events.ToolResult, error) {
		return sdk.Text("Sunny in " + in.City)
	})
	fmt.Println(string(handler.Schema))
	// Output:
	// {"type":"object","properties":{"city":{"type":"string","description":"such as Recife"},"days":{"type":"integer"}},"required":["city"],"additionalProperties":false}
}

// The host evaluates the filter, so the plugin is not even started until a call matches.
func ExampleGuard() {
	sdk.Serve(&sdk.Plugin{Offers: sdk.Offers{Guards: []sdk.Guard{{
		Guard: events.Guard{
			Events: []events.Name{events.PreToolUse},
			Filter: `tool_name in ["Write", "Edit"] && tool_input.file_path endsWith ".pb.go"`,
		},
		Judge: func(context.Context, *sdk.Host, *events.Event) (events.Verdict, error) {
			return events.Verdict{Decision: events.Deny, Reason: "this file is generated: change the .proto file"}, nil
		},
	}}}})
}

// A command can answer by itself, or start a task.
func ExampleCommand() {
	sdk.Serve(&sdk.Plugin{Offers: sdk.Offers{Commands: []sdk.Command{{
		Command: events.Command{Name: "explain", Hint: "<symbol>", Slash: true},
		Run: func(_ context.Context, _ *sdk.Host, call events.CommandCall) (events.CommandResult, error) {
			return events.CommandResult{Task: &events.Task{Prompt: "Explain who uses " + call.Text + ", and why."}}, nil
		},
	}}}})
}

// Configure turns settings into offers. Here the user's settings have
// "plugins": {"house": {"settings": {"language": "Portuguese"}}}.
func ExampleDecodeSettings() {
	plugin := &sdk.Plugin{Configure: func(setup events.Setup, offers *sdk.Offers) error {
		settings := struct {
			Language string `json:"language"`
		}{Language: "English"}
		err := sdk.DecodeSettings(setup, events.OwnSettings, &settings)
		offers.Contexts = []sdk.Context{{Context: events.Context{Name: "language", Text: "Answer in " + settings.Language + "."}}}
		return err
	}}

	manifest, _ := plugin.Prepare(events.Setup{Settings: map[string][]events.Setting{
		events.OwnSettings: {{Value: []byte(`{"language": "Portuguese"}`)}},
	}})
	fmt.Println(manifest.Contexts[0].Text)
	// Output: Answer in Portuguese.
}
