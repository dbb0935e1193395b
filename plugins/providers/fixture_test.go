package providers_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/scripted"
	"github.com/verboo-kernel/verboo/plugins/providers"
)

// onEachProtocol runs test with a provider of each type.
func onEachProtocol(t *testing.T, test func(t *testing.T, provider string)) {
	t.Parallel()
	for _, provider := range []string{"anthropic", "openai", "openrouter"} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			test(t, provider)
		})
	}
}

// catalog has only the given environment, and every preset at url.
func catalog(t testing.TB, url string, settings events.ModelSettings, env map[string]string) *providers.Catalog {
	t.Helper()
	if settings.Providers == nil {
		settings.Providers = map[string]events.ProviderConfig{}
	}
	for name := range strings.FieldsSeq("anthropic openai openrouter gemini deepseek groq ollama llamacpp") {
		config := settings.Providers[name]
		config.BaseURL = url + "/v1"
		settings.Providers[name] = config
	}
	c, err := providers.New(settings, func(name string) string { return env[name] }, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// A talk is a conversation that keeps its history.
type talk struct {
	events.Conversation
	t      testing.TB
	prompt events.Prompt
	shown  events.Delta
}

func open(t testing.TB, url, model string) *talk {
	t.Helper()
	c := catalog(t, url, events.ModelSettings{}, nil)
	m, err := c.Resolve(model)
	if err != nil {
		t.Fatal(err)
	}
	return &talk{Conversation: c.Open(m), t: t, prompt: events.Prompt{
		System: &events.SystemPrompt{
			Sections: []events.Section{{Text: "Be brief."}},
			Tools:    []events.ToolSpec{{Name: "Read", Description: "Read a file.", Schema: []byte(`{"type":"object"}`)}},
		},
		Messages: []*events.Message{events.UserText("go")},
	}}
}

func (k *talk) try() (events.Completion, error) {
	return k.Send(k.t.Context(), k.prompt, func(d events.Delta) {
		k.shown.Text += d.Text
		k.shown.Reasoning += d.Reasoning
	})
}

// step adds the model's reply to the history, and an answer to that.
func (k *talk) step() events.Completion {
	k.t.Helper()
	done, err := k.try()
	if err != nil {
		k.t.Fatal(err)
	}
	answer := events.UserText("go on")
	if calls := done.Message.Calls(); calls != nil {
		answer.Blocks = nil
		for _, call := range calls {
			answer.Blocks = append(answer.Blocks, events.Block{Type: events.ToolResultBlock, ID: call.ID, Text: "done"})
		}
	}
	k.prompt.Messages = append(k.prompt.Messages, done.Message, answer)
	return done
}

func (k *talk) failure() *events.Error {
	k.t.Helper()
	_, err := k.try()
	e, ok := errors.AsType[*events.Error](err)
	if !ok {
		k.t.Fatalf("got %v, want a failure with a code", err)
	}
	return e
}

// stream replies with one event for each piece of data.
func stream(data ...string) scripted.Reply {
	return scripted.Reply{Raw: func(w http.ResponseWriter, _ *http.Request) {
		for _, d := range data {
			fmt.Fprintf(w, ": comment\ndata: %s\n\n", d)
		}
	}}
}
