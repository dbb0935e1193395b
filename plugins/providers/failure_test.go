package providers_test

import (
	"net/http"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func TestFailuresAreToldApart(t *testing.T) {
	const (
		overflow, quota, transient = events.CodeOverflow, events.CodeQuota, events.CodeTransient
		auth, rejected             = events.CodeAuth, events.CodeRejected
	)
	says := func(message string) string { return `{"error":{"message":"` + message + `"}}` }
	cases := []struct {
		name       string
		status     int
		body       string
		retryAfter string
		want       events.Error // Message is a part of it
	}{
		{"Anthropic, long", 400, says("prompt is too long: 210000 tokens > 200000 maximum"), "", events.Error{Code: overflow, ContextWindow: 200000}},
		{"Anthropic, large", 413, `{"error":{"type":"request_too_large"}}`, "", events.Error{Code: overflow}},
		{"OpenAI, code", 400, `{"error":{"code":"context_length_exceeded"}}`, "", events.Error{Code: overflow}},
		{"OpenAI, words", 400, says("Your input exceeds the context window of this model."), "", events.Error{Code: overflow}},
		{"OpenRouter", 400, says("This endpoint's maximum context length is 8192 tokens."), "", events.Error{Code: overflow, ContextWindow: 8192}},
		{"OpenRouter, upstream", 400, `{"error":{"message":"Provider returned error","metadata":{"raw":"prompt is too long: 9 tokens > 8 maximum"}}}`, "",
			events.Error{Code: overflow, ContextWindow: 8, Message: "prompt is too long"}},
		{"llama.cpp", 400, `{"error":{"type":"exceed_context_size_error","n_prompt_tokens":5000,"n_ctx":4096}}`, "", events.Error{Code: overflow, ContextWindow: 4096}},
		{"vLLM, old", 400, `{"message":"This model's maximum context length is 2048 tokens."}`, "", events.Error{Code: overflow, ContextWindow: 2048, Message: "400: This model's"}},
		{"vLLM, output", 400, says("'max_completion_tokens' is too large: 9000."), "", events.Error{Code: overflow}},
		{"Gemini", 400, "[" + says("The input token count (99) exceeds the maximum number of tokens allowed (64).") + "]", "",
			events.Error{Code: overflow, ContextWindow: 64, Message: "400: The input"}},
		{"Cerebras", 400, says("Please reduce the length of the messages or completion. Current length is 9 while limit is 7"), "", events.Error{Code: overflow, ContextWindow: 7}},

		{"rate limit", 429, says("slow down"), "2", events.Error{Code: transient, RetryAfterMs: 2000}},
		{"rate limit, no pause", 429, says("Limit 6000, Used 5000, Requested 2000"), "", events.Error{Code: transient}},
		{"endless pause", 429, says("slow down"), "1e30", events.Error{Code: transient, RetryAfterMs: 365 * 24 * 3600 * 1000}},
		{"Gemini, minute", 429, `[{"error":{"details":[{"quotaId":"RequestsPerMinute"},{"retryDelay":"11s"}]}}]`, "", events.Error{Code: transient, RetryAfterMs: 11000}},
		{"overloaded", 529, `{"error":{"type":"overloaded_error"}}`, "", events.Error{Code: transient}},
		{"gateway", 502, "<html>Bad Gateway</html>", "", events.Error{Code: transient, Message: "Bad Gateway"}},
		{"Groq, garbled call", 400, `{"error":{"type":"invalid_request_error","code":"tool_use_failed"}}`, "", events.Error{Code: transient}},

		{"Anthropic, cap", 429, `{"error":{"type":"rate_limit_error","details":{"error_code":"enforced_spend_limit_reached"}}}`, "", events.Error{Code: quota}},
		{"Anthropic, own cap", 400, says("You have reached your specified API usage limits."), "", events.Error{Code: quota}},
		{"OpenAI, quota", 429, `{"error":{"code":"insufficient_quota"}}`, "", events.Error{Code: quota}},
		{"OpenAI, credit", 429, `{"error":{"code":"credit_balance_exhausted"}}`, "", events.Error{Code: quota}},
		{"OpenAI, usage", 429, `{"error":{"code":"organization_usage_limit_exceeded"}}`, "", events.Error{Code: quota}},
		{"never fits", 429, says("Request too large: Limit 30000, Requested 45000."), "1", events.Error{Code: quota}},
		{"Gemini, day", 429, `[{"error":{"details":[{"quotaId":"GenerateRequestsPerDayPerProject"},{"retryDelay":"11s"}]}}]`, "", events.Error{Code: quota}},
		{"payment", 402, says("Insufficient Balance"), "", events.Error{Code: quota}},

		{"key", 401, says("wrong key"), "", events.Error{Code: auth, Message: "HTTP 401: wrong key"}},
		{"bad request", 400, says("no such field"), "", events.Error{Code: rejected}},
		{"wrong path", 404, "not found", "", events.Error{Code: rejected, Message: "base URL and type"}},
		{"no stream", 200, `{"hello":1}`, "", events.Error{Code: rejected, Message: "base URL"}},
		{"redirect", 307, "", "", events.Error{Code: rejected, Message: "base URL"}},
	}
	onEachProtocol(t, func(t *testing.T, provider string) {
		server := scripted.New(t)
		k := open(t, server.URL, provider+"/m")
		for _, c := range cases {
			header := http.Header{"Retry-After": {c.retryAfter}, "Location": {server.URL + "/elsewhere"}}
			server.Add(scripted.Reply{Status: c.status, Body: c.body, Header: header})
			got := *k.failure()
			e2e.Contains(t, got.Message, c.want.Message)
			c.want.Message = got.Message
			if got != c.want {
				t.Errorf("%s: got %#v, want %#v", c.name, got, c.want)
			}
		}
	})
}

func TestAStreamCanFail(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		provider, data string
		want           events.Code
	}{
		{"anthropic", `{"type":"error","error":{"type":"overloaded_error"}}`, events.CodeTransient},
		{"anthropic", `{"type":"message_delta","delta":{"stop_reason":"model_context_window_exceeded"}}`, events.CodeOverflow},
		{"anthropic", `{"type":"message_stop"}`, events.CodeTransient},
		{"openai", `{"type":"response.failed","response":{"error":{"code":"server_error"}}}`, events.CodeTransient},
		{"openai", `{"type":"error","code":"context_length_exceeded"}`, events.CodeOverflow},
		{"openai", `{"type":"response.created"}`, events.CodeTransient},
		{"openrouter", `{"error":{"code":502,"message":"upstream"},"choices":[]}`, events.CodeTransient},
		{"openrouter", `{"error":{"code":402,"message":"no credit"}}`, events.CodeQuota},
		{"openrouter", `{"choices":[{"delta":{"content":"half"}}]}`, events.CodeTransient},
		{"openrouter", `{"choices":[{"delta":{"content":"half"},"finish_reason":"abort"}]}`, events.CodeTransient},
		{"openrouter", `{"choices":[{"finish_reason":"function_call_filter: MALFORMED_FUNCTION_CALL"}]}`, events.CodeTransient},
		{"openrouter", `[DONE]`, events.CodeTransient},
	} {
		if got := open(t, scripted.New(t, stream(c.data)).URL, c.provider+"/m").failure(); got.Code != c.want {
			t.Errorf("%s, %s: got %s (%v), want %s", c.provider, c.data, got.Code, got, c.want)
		}
	}
}

func TestAFailureComesWithTheUsageThatWasReported(t *testing.T) {
	t.Parallel()
	for provider, data := range map[string]string{
		"anthropic":  `{"type":"message_start","message":{"usage":{"input_tokens":7,"output_tokens":2}}}`,
		"openai":     `{"type":"response.failed","response":{"error":{"code":"server_error"},"usage":{"input_tokens":7,"output_tokens":2}}}`,
		"openrouter": `{"error":{"code":502,"message":"upstream"},"usage":{"prompt_tokens":7,"completion_tokens":2}}`,
	} {
		done, err := open(t, scripted.New(t, stream(data)).URL, provider+"/m").try()
		if want := (events.Usage{InputTokens: 7, OutputTokens: 2}); err == nil || done.Usage != want {
			t.Errorf("%s: got %+v and %v, want a failure with %+v", provider, done.Usage, err, want)
		}
	}
	if done, err := open(t, ollama(t, 100), "ollama/coder").try(); events.CodeOf(err) != events.CodeOverflow || done.Usage.InputTokens != 100 {
		t.Errorf("ollama: got %+v and %v, want an overflow with what was read", done.Usage, err)
	}
}
