package providers_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
	"github.com/verboo-kernel/verboo/plugins/providers"
)

// ollama stands in for a server with a window of 100 tokens, which says that
// it read so many of every prompt.
func ollama(t *testing.T, read int) string {
	return e2e.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch r.URL.Path {
		case "/api/tags":
			fmt.Fprint(w, `{"models":[{"name":"embedder"},{"name":"coder:latest"}]}`)
		case "/api/show":
			fmt.Fprintf(w, `{"capabilities":[%q]}`, map[bool]string{true: "tools"}[strings.Contains(string(body), "coder")])
		case "/api/ps":
			fmt.Fprint(w, `{"models":[{"name":"coder:latest","context_length":100}]}`)
		default:
			stream(chatStop, fmt.Sprintf(`{"usage":{"prompt_tokens":%d}}`, read)).Raw(w, r)
		}
	})
}

func TestNamesFindModels(t *testing.T) {
	t.Parallel()
	local, nothing := ollama(t, 0), scripted.New(t).URL
	for _, c := range []struct{ name, key, ollama, allowed, want string }{
		{"", "ANTHROPIC_API_KEY", local, "", "anthropic/claude-sonnet"},
		{"", "OPENAI_API_KEY", local, "", "openai/gpt"},
		{"", "OPENROUTER_API_KEY", local, "", "openrouter/anthropic/"},
		{"", "", strings.TrimPrefix(local, "http://"), "", "ollama/coder:latest"},
		{"", "OPENAI_API_KEY", local, "ollama", "ollama/coder:latest"},
		{"", "", nothing, "", "no model is set up"},
		{" Opus ", "ANTHROPIC_API_KEY", local, "", "anthropic/claude-opus"},
		{"fast", "ANTHROPIC_API_KEY", local, "", "anthropic/claude-haiku"},
		{"groq/vendor/id:free", "GROQ_API_KEY", local, "", "groq/vendor/id:free"},
		{"haiku", "", local, "", "set ANTHROPIC_API_KEY"},
		{"haiku", "ANTHROPIC_API_KEY", local, "openai", "not in allowedProviders"},
		{"gpt", "", local, "", "write provider/model"},
		{"nowhere/m", "", local, "", `"nowhere" is not set up`},
	} {
		env := map[string]string{"OLLAMA_HOST": c.ollama}
		if c.key != "" {
			env[c.key] = "dummy"
		}
		all, err := providers.New(events.ModelSettings{AllowedProviders: strings.Fields(c.allowed)}, func(name string) string { return env[name] }, "")
		e2e.NoError(t, err)
		model, err := all.Resolve(c.name)
		e2e.Contains(t, fmt.Sprint(model.Name, err), c.want)
	}
}

func TestEveryPresetsModelsHaveAPrice(t *testing.T) {
	t.Parallel()
	for name := range strings.FieldsSeq("ANTHROPIC OPENAI OPENROUTER GEMINI DEEPSEEK GROQ") {
		env := map[string]string{name + "_API_KEY": "dummy", "OLLAMA_HOST": scripted.New(t).URL}
		all, err := providers.New(events.ModelSettings{}, func(name string) string { return env[name] }, "")
		e2e.NoError(t, err)
		for _, tier := range []string{"fast", "good"} {
			if m, err := all.Resolve(tier); err != nil || m.Price == nil || m.Price.Output == 0 {
				t.Errorf("%s, %s: %+v, %v", name, tier, m, err)
			}
		}
	}
}

func TestOllamaCannotCutSilently(t *testing.T) {
	t.Parallel()
	k := open(t, ollama(t, 90), "ollama/coder")
	k.step()
	k.prompt.Messages = append(k.prompt.Messages, events.UserText(strings.Repeat("word ", 20)))
	if e := k.failure(); e.Code != events.CodeOverflow || e.ContextWindow != 100 || !strings.Contains(e.Message, "OLLAMA_CONTEXT_LENGTH") {
		t.Errorf("got %#v", e)
	}
}

func script(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "my script.json")
	e2e.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return "replay/" + path
}

func TestReplayPlaysEachConversation(t *testing.T) {
	t.Parallel()
	url := scripted.New(t).URL
	model := script(t, "\uFEFF{ // a comment\r\n"+`"replies": [{"calls": [{"tool": "Read", "input": {"n": 1}}]}, {"text": "end"},],
		"conversations": [{"when": "help", "replies": [{"error": "no luck"}]}]}`)
	k := open(t, url, model)
	if calls := k.step().Message.Calls(); len(calls) != 1 || string(calls[0].Input) != `{"n":1}` {
		t.Errorf("got %+v", calls)
	}
	e2e.Contains(t, k.step().Message.Text(), "end")
	e2e.Contains(t, k.failure().Message, "no reply 3")
	k.prompt.Messages = []*events.Message{events.UserText("please help")}
	e2e.Contains(t, k.failure().Message, "no luck")

	for text, want := range map[string]string{
		`{"replies": [{}]}`: "reply 1 needs", "{\n\"replys\": []}": "my script.json:2", `{"version": 2}`: "version 2",
	} {
		_, err := catalog(t, url, events.ModelSettings{}, nil).Resolve(script(t, text))
		e2e.Contains(t, fmt.Sprint(err), want)
	}
}
