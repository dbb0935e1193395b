package providers_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func TestAConversationStreamsAndGrows(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, provider string) {
		reply := scripted.Calls(scripted.Say("Olá, 世界"), scripted.Call("Read", scripted.Args{"n": 1}), scripted.Call("Read", nil))
		reply.Thinking, reply.Deltas, reply.Usage = "let me <see>", 5, &scripted.Usage{Input: 1, Output: 2, CacheRead: 3, CacheWrite: 4}
		server := scripted.New(t, reply, scripted.Say("two"), scripted.Say("three"))
		k := open(t, server.URL, provider+"/m")
		done := k.step()
		if want := (events.Usage{InputTokens: 1, OutputTokens: 2, CacheReadTokens: 3, CacheWriteTokens: 4}); done.Usage != want {
			t.Errorf("usage is %+v", done.Usage)
		}
		if k.shown.Text != reply.Text || k.shown.Reasoning != reply.Thinking || done.StopReason != events.StopToolUse {
			t.Errorf("showed %+v and stopped with %q", k.shown, done.StopReason)
		}
		k.prompt.Messages[2].Blocks[1].Images = []events.Image{{MediaType: "image/png", Data: []byte("picture")}}
		k.step()
		k.step()

		requests := server.Requests()
		if m := requests[1].Messages[1]; len(m.Thinking) != 1 || len(m.Calls) != 2 || m.Calls[0].Arguments != `{"n":1}` || m.Text != reply.Text {
			t.Errorf("the reply came back as %+v", m)
		}
		e2e.Contains(t, string(requests[1].Body), "cGljdHVyZQ==")
		unmarked := func(r *scripted.Request) []byte {
			return bytes.ReplaceAll(r.Body, []byte(`,"cache_control":{"type":"ephemeral"}`), nil)
		}
		for i, r := range requests[1:] {
			if !bytes.HasPrefix(unmarked(r), bytes.TrimSuffix(unmarked(requests[i]), []byte("]}"))) {
				t.Errorf("request %d does not begin with the bytes of the one before", i+2)
			}
		}
		if marks := bytes.Count(requests[2].Body, []byte("cache_control")); provider == "anthropic" && marks != 3 {
			t.Errorf("%d cache breakpoints, want the system prompt and two turns", marks)
		}
	})
}

func TestARewrittenHistoryIsSentAsIfNew(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, provider string) {
		server := scripted.New(t)
		server.Handle(func(*scripted.Request) scripted.Reply { return scripted.Call("Read", nil) })
		k := open(t, server.URL, provider+"/m")
		for range 4 {
			k.step()
		}
		all, blank := k.prompt.Messages, &events.Message{Role: events.Assistant}
		for _, history := range [][]*events.Message{
			all[:3], slices.Concat(all[:3], []*events.Message{events.UserText("more")}), all,
			slices.Concat([]*events.Message{events.UserText("summary")}, all[5:]),
			slices.Concat(all[:1], []*events.Message{blank, events.UserText("again")}, all[3:]),
		} {
			fresh := open(t, server.URL, provider+"/m")
			k.prompt.Messages, fresh.prompt.Messages = slices.Clone(history), slices.Clone(history)
			k.step()
			fresh.step()
			requests := server.Requests()
			if kept, anew := requests[len(requests)-2].Body, requests[len(requests)-1].Body; !bytes.Equal(kept, anew) {
				t.Errorf("sent\n%s\nwant\n%s", kept, anew)
			}
		}
	})
}

func chatCalls(calls string) string { return `{"choices":[{"delta":{"tool_calls":[` + calls + `]}}]}` }

const chatStop = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`

func TestChatCallsInEveryDialect(t *testing.T) {
	t.Parallel()
	for name, fragments := range map[string][]string{
		"no index":            {`{"id":"1","function":{"name":"A","arguments":"{\"n\":1}"}}`, `{"id":"2","function":{"name":"A","arguments":"{}"}}`},
		"no id":               {`{"index":0,"function":{"name":"A","arguments":"{\"n\":1}"}}`, `{"index":0,"function":{"name":"A","arguments":"{}"}}`},
		"objects, or nothing": {`{"index":0,"id":"1","function":{"name":"A","arguments":{"n":1}}},{"index":1,"id":"2","function":{"name":"A"}}`},
		"name repeated": {
			`{"index":0,"id":"1","function":{"name":"A","arguments":"{\"n\""}}`, `{"index":0,"id":"1","function":{"name":"A","arguments":":1}"}}`,
			`{"index":1,"id":"2","function":{"name":"A","arguments":null}}`,
		},
		"one index, interleaved": {
			`{"index":0,"id":"1","function":{"name":"A","arguments":"{\"n\""}}`, `{"index":0,"id":"2","function":{"name":"A","arguments":"{"}}`,
			`{"index":0,"id":"1","function":{"arguments":":1}"}}`, `{"index":0,"id":"2","function":{"arguments":"}"}}`,
		},
	} {
		var data []string
		for _, f := range fragments {
			data = append(data, chatCalls(f))
		}
		done := open(t, scripted.New(t, stream(append(data, chatStop)...)).URL, "groq/m").step()
		var got string
		for _, call := range done.Message.Calls() {
			got += fmt.Sprintf("%s%s%s;", call.Name, call.Input, call.Broken)
		}
		if want := `A{"n":1};A{};`; got != want || done.StopReason != events.StopToolUse {
			t.Errorf("%s: got %s (%s), want %s", name, got, done.StopReason, want)
		}
	}
}

func TestChatReasoningIsEchoed(t *testing.T) {
	t.Parallel()
	const call = `{"id":"1","function":{"name":"Read","arguments":"{}"}`
	for provider, c := range map[string]struct{ delta, want string }{
		"deepseek": {`"reasoning_content":"hmm","tool_calls":[` + call + `}]`, `"reasoning_content":"hmm"`},
		"gemini":   {`"tool_calls":[` + call + `,"extra_content":{"google":{"thought_signature":"hmm"}}}]`, `"extra_content":{"google":{"thought_signature":"hmm"}}`},
	} {
		server := scripted.New(t, stream(`{"choices":[{"delta":{`+c.delta+`}}]}`, chatStop), scripted.Say("ok"), scripted.Say("ok"))
		k, other := open(t, server.URL, provider+"/m"), open(t, server.URL, provider+"/other")
		k.step()
		k.step()
		other.prompt = k.prompt
		other.step()
		e2e.Contains(t, string(server.Requests()[1].Body), c.want)
		if server.Requests()[2].Contains("hmm") {
			t.Errorf("%s: another model was sent the reasoning", provider)
		}
	}
}

func TestClaudeIsAskedToThinkInItsOwnWay(t *testing.T) {
	t.Parallel()
	for id, want := range map[string]string{
		"claude-sonnet-4-5-20250929": `"type":"enabled"`, "claude-sonnet-4-20250514": `"type":"enabled"`,
		"claude-opus-4-7": `"type":"adaptive"`, "claude-sonnet-5": `"type":"adaptive"`,
	} {
		server := scripted.New(t, scripted.Say("ok"))
		settings := events.ModelSettings{Models: map[string]events.ModelConfig{"anthropic/" + id: {Reasoning: "high"}}}
		k := open(t, server.URL, id)
		k.Conversation = catalog(t, server.URL, settings, nil).Open(events.Model{Name: id})
		k.step()
		e2e.Contains(t, string(server.Requests()[0].Body), want)
	}
}

func TestEmptyAndRedactedThinkingGoBackInOrder(t *testing.T) {
	t.Parallel()
	reply := stream(
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"sig"}}`,
		`{"type":"ping"}`, `{"type":"not_invented_yet"}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"redacted_thinking","data":"secret"}}`,
		`{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"a","name":"Read","input":{}}}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"}}`)
	bodies := make(chan []byte, 2)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
		reply.Raw(w, r)
	}))
	defer server.Close()
	k := open(t, server.URL, "anthropic/m")
	k.step()
	k.step()
	<-bodies
	e2e.Contains(t, string(<-bodies), `[{"signature":"sig","thinking":"","type":"thinking"},{"data":"secret","type":"redacted_thinking"},{"id":"a"`)
}

// BenchmarkRequest times one more step of a conversation of 2.6 MB, with the
// trip through loopback.
func BenchmarkRequest(b *testing.B) {
	for provider, end := range map[string]string{
		"anthropic": `{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`, "openai": `{"type":"response.completed"}`, "openrouter": chatStop,
	} {
		b.Run(provider, func(b *testing.B) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				stream(end).Raw(w, r)
			}))
			defer server.Close()
			k := open(b, server.URL, provider+"/m")
			exchange := func() []*events.Message {
				return []*events.Message{
					{Role: events.Assistant, Blocks: []events.Block{{Type: events.ToolUseBlock, ID: "a", Name: "Read", Input: []byte("{}")}}},
					{Role: events.User, Blocks: []events.Block{{Type: events.ToolResultBlock, ID: "a", Text: strings.Repeat("a line of a source file.\n", 500)}}},
				}
			}
			for range 200 {
				k.prompt.Messages = append(k.prompt.Messages, exchange()...)
			}
			k.step()
			for b.Loop() {
				k.prompt.Messages = append(k.prompt.Messages[:401], exchange()...)
				k.step()
			}
		})
	}
}
