package tests

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

// A dialect spells the events of a stream in one protocol, as formats for Sprintf.
type dialect struct {
	kind string
	// text has the text; the others have a call's index, and then the rest.
	text, callID, callName, arguments string
	// The ends say that the reply is whole, that it has calls, or that it met the limit.
	stop, calls, length string
	ping                string
}

var dialects = []dialect{{
	kind:      "anthropic",
	text:      `{"type":"content_block_start","index":9,"content_block":{"type":"text","text":%q}}`,
	callID:    `{"type":"content_block_start","index":%d,"content_block":{"type":"tool_use","id":%q,"name":"Write","input":{}}}`,
	callName:  `{"type":"ping","index":%d}`, // it comes with the id
	arguments: `{"type":"content_block_delta","index":%d,"delta":{"type":"input_json_delta","partial_json":%q}}`,
	stop:      `{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`,
	calls:     `{"type":"message_delta","delta":{"stop_reason":"tool_use"}}`,
	length:    `{"type":"message_delta","delta":{"stop_reason":"max_tokens"}}`,
	ping:      `{"type":"ping"}`,
}, {
	kind:      "openai",
	text:      `{"type":"response.output_text.delta","output_index":9,"delta":%q}`,
	callID:    `{"type":"response.output_item.added","output_index":%d,"item":{"type":"function_call","call_id":%q}}`,
	callName:  `{"type":"response.output_item.added","output_index":%d,"item":{"type":"function_call","name":"Write"}}`,
	arguments: `{"type":"response.function_call_arguments.delta","output_index":%d,"delta":%q}`,
	stop:      `{"type":"response.completed"}`,
	calls:     `{"type":"response.completed"}`,
	length:    `{"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"}}}`,
	ping:      `{"type":"response.in_progress"}`,
}, {
	kind:      "openai-chat",
	text:      `{"choices":[{"delta":{"content":%q}}]}`,
	callID:    `{"choices":[{"delta":{"tool_calls":[{"index":%d,"id":%q}]}}]}`,
	callName:  `{"choices":[{"delta":{"tool_calls":[{"index":%d,"function":{"name":"Write"}}]}}]}`,
	arguments: `{"choices":[{"delta":{"tool_calls":[{"index":%d,"function":{"arguments":%q}}]}}]}`,
	stop:      `{"choices":[{"delta":{},"finish_reason":"stop"}]}`,
	calls:     `{"choices":[{"delta":{},"finish_reason":"tool_calls"}]}`,
	length:    `{"choices":[{"delta":{},"finish_reason":"length"}]}`,
	ping:      `{"choices":[{"delta":{"content":""}}]}`,
}}

// inEachDialect runs test in worlds whose model, "it/a", speaks each protocol.
// options are more keys for its provider.
func inEachDialect(t *testing.T, options string, test func(*testing.T, *e2e.World, dialect)) {
	t.Parallel()
	for _, d := range dialects {
		t.Run(d.kind, func(t *testing.T) {
			t.Parallel()
			w := e2e.New(t)
			w.Settings(fmt.Sprintf(`{"model": "it/a", "permissions": {"defaultMode": "acceptEdits"},
				"providers": {"it": {"type": %q, "baseUrl": "%s/v1", %s}}}`, d.kind, w.Model.URL, options))
			test(t, w, d)
		})
	}
}

func sendEvents(w http.ResponseWriter, data ...string) {
	for _, d := range data {
		fmt.Fprintf(w, "data: %s\n\n", d)
	}
	w.(http.Flusher).Flush()
}

func rawStream(data ...string) scripted.Reply {
	return scripted.Reply{Raw: func(w http.ResponseWriter, _ *http.Request) { sendEvents(w, data...) }}
}

func wantAnswer(t *testing.T, r e2e.Result, answer string) {
	t.Helper()
	if r.Code != 0 || strings.TrimSpace(r.Stdout) != answer {
		t.Fatalf("got %+v, want the answer %q", r, answer)
	}
}

func TestAStalledStreamIsTriedAgain(t *testing.T) {
	inEachDialect(t, `"stallTimeoutMs": 400, "maxAttempts": 20`, func(t *testing.T, w *e2e.World, d dialect) {
		w.Model.Add(scripted.Reply{Raw: func(w http.ResponseWriter, r *http.Request) {
			sendEvents(w)
			<-r.Context().Done()
		}}, scripted.Reply{Raw: func(w http.ResponseWriter, r *http.Request) {
			for sendEvents(w, fmt.Sprintf(d.text, "lost")); r.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
				fmt.Fprint(w, ": ping\n\n")
				sendEvents(w, d.ping)
			}
		}})
		// This one takes longer than the limit, but is never silent for long.
		w.Model.Handle(func(*scripted.Request) scripted.Reply {
			return scripted.Reply{Raw: func(w http.ResponseWriter, _ *http.Request) {
				sendEvents(w, fmt.Sprintf(d.callID, 0, "slow"), fmt.Sprintf(d.callName, 0))
				for _, c := range `{"file_path":"slow","content":"live"}` {
					time.Sleep(15 * time.Millisecond)
					sendEvents(w, fmt.Sprintf(d.arguments, 0, string(c)))
				}
				sendEvents(w, d.calls)
			}}
		})
		w.Headless("go", "--max-turns", "1")
		if got := w.Read("slow"); got != "live" {
			t.Errorf("the slow reply wrote %q", got)
		}
		failures := w.Events(events.ModelFailed)
		if len(failures) < 2 || !strings.Contains(failures[1].Error, "timeout") || failures[1].RetryInMs == 0 {
			t.Errorf("want two stalls that were announced, got %+v", failures)
		}
	})
}

func TestFragmentedCallsRunOnce(t *testing.T) {
	inEachDialect(t, "", func(t *testing.T, w *e2e.World, d dialect) {
		data := []string{fmt.Sprintf(d.callID, 0, "x"), fmt.Sprintf(d.callID, 1, "y"), fmt.Sprintf(d.callName, 0), fmt.Sprintf(d.callName, 1)}
		first, second := `{"file_path":"a","content":"1\u00e9"}`, `{"file_path":"b","content":"2\u00e7"}`
		for i := range first {
			data = append(data, fmt.Sprintf(d.arguments, 0, first[i:i+1]), fmt.Sprintf(d.arguments, 1, second[i:i+1]))
		}
		w.Model.Add(rawStream(append(data, d.stop)...), scripted.Say("done"))
		wantAnswer(t, w.Headless("go"), "done")
		if got, runs := w.Read("a")+w.Read("b"), len(w.Events(events.PostToolUse)); got != "1é2ç" || runs != 2 {
			t.Errorf("%d calls wrote %q", runs, got)
		}
	})
}

func TestACutOffCallNeverRuns(t *testing.T) {
	inEachDialect(t, "", func(t *testing.T, w *e2e.World, d dialect) {
		cut := func(end ...string) scripted.Reply {
			start := []string{fmt.Sprintf(d.callID, 0, "same"), fmt.Sprintf(d.callName, 0), fmt.Sprintf(d.arguments, 0, `{"file_path":"f","content":"ha`)}
			return rawStream(append(start, end...)...)
		}
		hangUp := scripted.Reply{Raw: func(w http.ResponseWriter, r *http.Request) {
			cut().Raw(w, r)
			panic(http.ErrAbortHandler)
		}}
		w.Model.Add(cut(d.length), cut(d.calls), hangUp, scripted.Say("done"))
		wantAnswer(t, w.Headless("go"), "done")
		if w.Exists("f") {
			t.Error("the file was written")
		}
		for _, r := range w.Model.Requests()[1:] {
			if text := r.LastResult().Text; !strings.Contains(text, "cut off") {
				t.Errorf("the model was told %q", text)
			}
		}
	})
}

func TestOnlyWhatMayPassIsRetried(t *testing.T) {
	inEachDialect(t, `"maxAttempts": 3`, func(t *testing.T, w *e2e.World, _ dialect) {
		limited := func(header, pause string) scripted.Reply {
			return scripted.Reply{Status: http.StatusTooManyRequests, Header: http.Header{header: {pause}}}
		}
		w.Model.Add(limited("Retry-After", "1"), limited("Retry-After", "1"), scripted.Say("done"))
		wantAnswer(t, w.Headless("go"), "done")
		if r := w.Model.Requests(); r[1].Time.Sub(r[0].Time) < time.Second || r[2].Time.Sub(r[1].Time) < time.Second {
			t.Errorf("retried too soon: at %v, %v and %v", r[0].Time, r[1].Time, r[2].Time)
		}

		// The strict model fails the test on any request beyond these.
		for says, replies := range map[string][]scripted.Reply{
			"wrong key":  {scripted.Fail(http.StatusUnauthorized, `{"error":{"message":"wrong key"}}`)},
			"no quota":   {scripted.Fail(http.StatusTooManyRequests, `{"error":{"code":"insufficient_quota","message":"no quota"}}`)},
			"3 attempts": slices.Repeat([]scripted.Reply{limited("Retry-After-Ms", "1")}, 3),
		} {
			w.Model.Add(replies...)
			if r := w.Headless("go"); r.Code != 1 || !strings.Contains(r.Stderr, says) {
				t.Errorf("got %+v, want a failure that says %q", r, says)
			}
		}

		failures := len(w.Events(events.ModelFailed))
		w.Model.Add(limited("Retry-After", "200"))
		p := w.Start("run", "-p", "go")
		e2e.Eventually(t, "the pause", func() bool { return len(w.Events(events.ModelFailed)) > failures })
		p.Signal(syscall.SIGINT)
		if r := p.Wait(); r.Code != 130 {
			t.Errorf("cancelled during a pause: %+v", r)
		}
	})
}

func TestReasoningReturnsOnlyToItsModel(t *testing.T) {
	inEachDialect(t, "", func(t *testing.T, w *e2e.World, _ dialect) {
		for i, model := range []string{"a", "b", "a", ""} {
			thought := scripted.Call("Glob", scripted.Args{"pattern": "*"})
			thought.Thinking = "thought of " + cmp.Or(model, "a")
			w.Model.Add(thought, scripted.Say("done"))
			var flags []string
			if model != "" {
				flags = []string{"--model", "it/" + model}
			}
			if i > 0 {
				flags = append(flags, "--continue")
			}
			wantAnswer(t, w.Headless("go", flags...), "done")
		}
		// The strict model has refused any that were foreign or altered.
		var counts []int
		for _, r := range w.Model.Requests() {
			count := 0
			for _, m := range r.Messages {
				count += len(m.Thinking)
			}
			counts = append(counts, count)
		}
		if want := []int{0, 1, 0, 1, 1, 2, 2, 3}; !slices.Equal(counts, want) {
			t.Errorf("requests held %v thoughts, want %v", counts, want)
		}
	})
}

func TestUsageIsPriced(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Model.Add(scripted.Reply{Text: "done", Usage: &scripted.Usage{Input: 1e4, Output: 2e3, CacheRead: 1e5, CacheWrite: 4e4}})
	var result struct {
		Cost float64 `json:"total_cost_usd"`
	}
	r := w.Headless("go", "--model", "haiku", "--output-format", "json")
	if err := json.Unmarshal([]byte(r.Stdout), &result); err != nil || fmt.Sprintf("%.6f", result.Cost) != "0.080000" {
		t.Errorf("got %+v, want 0.01 + 0.01 + 0.01 + 0.05 dollars", r)
	}
}

func TestWithNoModelVerbooSaysHowToStart(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	delete(w.Env, "ANTHROPIC_API_KEY")
	w.Env["OLLAMA_HOST"] = w.Model.URL // which is no Ollama
	if r := w.Headless("go"); r.Code != 2 || strings.Count(r.Stderr, "\n") != 3 || !strings.Contains(r.Stderr, "ANTHROPIC_API_KEY") {
		t.Errorf("got %+v", r)
	}
	e2e.Contains(t, w.Headless("/agents").Want(0).Stdout, "explore")
}

func TestAReplayRunsRealToolsAndResumes(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Write("script.json", `{"replies": [{"calls": [{"tool": "Write", "input": {"file_path": "f", "content": "hi"}}]}, {"text": "one"}, {"text": "two"}]}`)
	wantAnswer(t, w.Headless("go", "--model", "replay/script.json", "--permission-mode", "acceptEdits"), "one")
	wantAnswer(t, w.Headless("go on", "--continue"), "two")
	if w.Read("f") != "hi" || len(w.Model.Requests()) > 0 {
		t.Error("the script did not play offline")
	}
}

func TestWorkersShareAProvidersSlotsAndItsModel(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Settings(`{"model": "anthropic/a", "tiers": {"fast": "groq/m"}, "allowedProviders": ["anthropic"], "providers": {"anthropic": {"concurrency": 1}}}`)
	var open atomic.Int32
	work := scripted.Reply{Text: "worked", Before: func(r *scripted.Request) {
		defer open.Add(-1)
		if open.Add(1) > 1 || r.Model != "a" {
			t.Errorf("%d requests are open, this one to %s", open.Load(), r.Model)
		}
		e2e.Eventually(t, "the others to be ready", func() bool { return len(w.Events(events.PromptSet)) == 4 })
	}}
	var spawns []scripted.Reply
	for _, model := range []string{"fast", "openai/m", "nowhere/m"} {
		spawns = append(spawns, scripted.Call("Agent", scripted.Args{"description": "work", "prompt": "your part", "model": model}))
	}
	w.Model.Add(scripted.Calls(spawns...), scripted.Say("done"))
	w.Model.Thread("your part", work, work, work)
	e2e.Contains(t, w.Headless("go").Want(0).Stderr, `"groq" is not in allowedProviders`, `"openai" is not in`, `"nowhere" is not set up`, "anthropic/a serves instead")
}
