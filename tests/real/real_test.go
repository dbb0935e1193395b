// Package real_test runs verboo against llama.cpp's server. The model is too
// small to do any work: what counts is that both sides understand each other.
package real_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
)

// example shows the model a tool call, which is what it takes for it to make one.
const example = `{"replies": [{"calls": [{"tool": "Read", "input": {"file_path": "a.txt"}}]}, {"text": "Done."}]}`

func TestLlamaServer(t *testing.T) {
	if os.Getenv("VERBOO_TEST_GGUF") == "" {
		t.Skip("needs a model: run make test-real")
	}
	url := startServer(t)
	for _, protocol := range []string{"openai-chat", "anthropic", "openai"} {
		world := func(t *testing.T, model string) *e2e.World {
			w := e2e.New(t)
			w.Settings(fmt.Sprintf(`{"model": "llamacpp/smol", "models": {"llamacpp/smol": {%s}},
				"providers": {"llamacpp": {"type": %q, "baseUrl": %q}}}`, model, protocol, url))
			return w
		}

		t.Run(protocol+"/answer", func(t *testing.T) {
			w := world(t, `"maxOutput": 24`)
			r := w.Headless("What is the capital of France?")
			replies := w.Events(events.ModelReplied)
			if r.Code != 0 || !strings.Contains(r.Stdout, "Paris") {
				t.Fatalf("got %+v", r)
			}
			e := replies[0]
			t.Logf("%q, %+v", r.Stdout, e.Usage)
			if e.Usage.OutputTokens == 0 || e.Usage.OutputTokens > 24 || e.Usage.Tokens() < 100 || e.ContextWindow != window || e.FirstTokenMs >= e.DurationMs {
				t.Errorf("the usage, window or stream was misread: %+v", e)
			}
		})

		t.Run(protocol+"/tool call", func(t *testing.T) {
			w := world(t, `"maxOutput": 48`)
			w.Write("a.txt", "hello")
			w.Write("b.txt", "goodbye")
			w.Write("example.json", example)
			w.Headless("Read a.txt", "--model", "replay/example.json")
			r := w.Headless("Read b.txt", "--continue", "--model", "llamacpp/smol", "--max-turns", "2")
			if !slices.ContainsFunc(w.Events(events.PostToolUse), func(e events.Event) bool { return strings.Contains(e.ToolResponse, "goodbye") }) {
				t.Fatalf("b.txt was not read: %+v", r)
			}
			replies := w.Events(events.ModelReplied)
			if last := replies[len(replies)-1]; len(replies) != 4 || last.Usage.CacheReadTokens == 0 {
				t.Errorf("want the result answered from the server's cache, got %d replies, the last with %+v: %+v", len(replies), last.Usage, r)
			}
		})

		t.Run(protocol+"/overflow", func(t *testing.T) {
			w := world(t, `"contextWindow": 200000`)
			r := w.Headless(strings.Repeat("word ", 2*window))
			failures := w.Events(events.ModelFailed)
			if r.Code != 1 || len(failures) == 0 || failures[0].ErrorCode != events.CodeOverflow || failures[0].ContextWindow != window {
				t.Fatalf("got %+v after %+v", r, failures)
			}
			t.Log(failures[0].Error)
		})
	}
}
