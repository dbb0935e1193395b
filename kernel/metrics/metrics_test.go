package metrics_test

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/kernel/metrics"
)

func textOf(t *testing.T, m *metrics.Metrics) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "new folder", "verboo.prom")
	if err := m.WriteFile(path); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func wantLines(t *testing.T, text string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if !strings.Contains(text, "\n"+line+"\n") {
			t.Errorf("no line %s in:\n%s", line, text)
		}
	}
}

func TestEventsAreCounted(t *testing.T) {
	t.Parallel()
	m := metrics.New()
	main := events.Scope{Ref: events.Ref{SessionID: "s", AgentID: events.MainAgent}}
	worker := events.Scope{Ref: events.Ref{SessionID: "s", AgentID: "w"}, Depth: 1}
	standIn := events.Scope{Ref: events.Ref{SessionID: "s", AgentID: "f"}, StandsFor: events.MainAgent}
	for _, e := range []events.Event{
		{Name: events.SessionStart, Model: "p/chosen"},
		{Name: events.PromptSet, System: &events.SystemPrompt{Tools: []events.ToolSpec{{Name: "Bash"}}}},
		{Name: events.TaskStarted, Scope: main}, {Name: events.TaskStarted, Scope: worker}, {Name: events.TaskStarted, Scope: standIn},
		{Name: events.ModelFailed, Model: "p/chosen", ErrorCode: events.CodeTransient},
		{Name: events.ModelFailed, Model: "p/made up", ErrorCode: events.CodeRejected},
		{Name: events.ModelReplied, Model: "p/chosen", DurationMs: 1500, FirstTokenMs: 250,
			Usage: events.Usage{InputTokens: 10, OutputTokens: 3, CacheReadTokens: 7, CacheWriteTokens: -1, CostUSD: 0.5}},
		{Name: events.PostToolUse, ToolName: "Bash", DurationMs: 500},
		{Name: events.PostToolUseFailure, ToolName: "Bash", Outcome: events.Failed, DurationMs: 250},
		{Name: events.ToolRefused, ToolName: "Bash"},
		{Name: events.ToolRefused, ToolName: "made up"},
		{Name: events.TaskCompleted, Scope: worker, Outcome: events.Timeout},
		{Name: events.TaskCompleted, Scope: standIn, Outcome: events.Success},
	} {
		m.Observe(&e)
	}
	text := textOf(t, m)
	wantLines(t, text,
		`verboo_tool_calls_total{outcome="success",tool="Bash"} 1`,
		`verboo_tool_calls_total{outcome="failed",tool="Bash"} 1`,
		`verboo_tool_calls_total{outcome="refused",tool="Bash"} 1`,
		`verboo_tool_calls_total{outcome="refused",tool="other"} 1`,
		`verboo_tool_duration_seconds_sum{tool="Bash"} 0.75`,
		`verboo_model_requests_total{model="p/chosen",outcome="transient"} 1`,
		`verboo_model_requests_total{model="other",outcome="rejected"} 1`,
		`verboo_model_duration_seconds_sum{model="p/chosen"} 1.5`,
		`verboo_model_first_token_seconds_sum{model="p/chosen"} 0.25`,
		`verboo_tokens_total{kind="cache_read",model="p/chosen"} 7`,
		`verboo_tokens_total{kind="cache_write",model="p/chosen"} 0`,
		`verboo_cost_usd_total{model="p/chosen"} 0.5`,
		`verboo_tasks_total{agent="worker",outcome="timeout"} 1`,
		`verboo_tasks_total{agent="stand_in",outcome="success"} 1`,
		`verboo_tasks_total{agent="main",outcome="failed"} 0`,
		`verboo_agents_running 1`,
	)
	if strings.Contains(text, "made up") || strings.Contains(text, "go_goroutines") {
		t.Errorf("the file has a name that was made up, or the runtime's metrics:\n%s", text)
	}
}

func TestPluginHealthIsServed(t *testing.T) {
	t.Parallel()
	m := metrics.New()
	m.Watch(func() []events.PluginStatus {
		return []events.PluginStatus{
			{Manifest: events.Manifest{Name: "idle"}, State: events.PluginIdle},
			{Manifest: events.Manifest{Name: "broken"}, State: events.PluginFailed, Restarts: 5, Dropped: 2},
		}
	}, func() int64 { return 3 })
	get := func(path string) string {
		response := httptest.NewRecorder()
		m.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
		return fmt.Sprintf("\n%d\n%s", response.Code, response.Body)
	}
	wantLines(t, get("/metrics"), "200",
		`verboo_plugin_up{plugin="idle"} 1`, `verboo_plugin_running{plugin="idle"} 0`,
		`verboo_plugin_up{plugin="broken"} 0`, `verboo_plugin_restarts_total{plugin="broken"} 5`,
		`verboo_dropped_messages_total{receiver="broken"} 2`, `verboo_dropped_messages_total{receiver="(bus)"} 3`)
	wantLines(t, get("/healthz"), "200", "ok")
}

func TestPluginMetrics(t *testing.T) {
	t.Parallel()
	m := metrics.New()
	own := []events.Metric{
		{Name: "jobs_total", Help: "Jobs.", Type: "counter", Labels: []string{"kind"}},
		{Name: "queue", Help: "Queue.", Type: "gauge"},
		{Name: "job_seconds", Help: "Time.", Type: "histogram"},
	}
	for range 2 { // the second time is a restart
		if err := m.Declare("p", own); err != nil {
			t.Fatal(err)
		}
		for _, measurement := range []events.Measurement{
			{Name: "jobs_total", Labels: map[string]string{"kind": "build"}, Value: 2},
			{Name: "jobs_total", Labels: map[string]string{"kind": "what the user typed"}, Value: 1},
			{Name: "queue", Value: -4}, {Name: "job_seconds", Value: 3},
		} {
			if err := m.Measure("p", measurement); err != nil {
				t.Fatal(err)
			}
		}
	}
	wantLines(t, textOf(t, m), `jobs_total{kind="build"} 4`, `jobs_total{kind="other"} 2`, `queue -4`, `job_seconds_sum 6`)

	for what, err := range map[string]error{
		"another plugin's name":    m.Declare("q", own[:1]),
		"the kernel's name":        m.Declare("p", []events.Metric{{Name: "verboo_agents_running", Type: "gauge"}}),
		"a bad name":               m.Declare("p", []events.Metric{{Name: "a b", Type: "gauge"}}),
		"a bad type":               m.Declare("p", []events.Metric{{Name: "a", Type: "summary"}}),
		"the label of buckets":     m.Declare("p", []events.Metric{{Name: "a", Type: "histogram", Labels: []string{"le"}}}),
		"another plugin's metric":  m.Measure("q", events.Measurement{Name: "queue"}),
		"a label not declared":     m.Measure("p", events.Measurement{Name: "queue", Labels: map[string]string{"a": "b"}}),
		"a counter that goes down": m.Measure("p", events.Measurement{Name: "jobs_total", Value: -1}),
		"no number":                m.Measure("p", events.Measurement{Name: "queue", Value: math.NaN()}),
	} {
		if err == nil {
			t.Errorf("%s was accepted", what)
		}
	}
}

func TestSeriesAreBounded(t *testing.T) {
	t.Parallel()
	m := metrics.New()
	if err := m.Declare("p", []events.Metric{{Name: "jobs_total", Type: "counter", Labels: []string{"id"}}}); err != nil {
		t.Fatal(err)
	}
	for i := range 1000 {
		m.Observe(&events.Event{Name: events.PostToolUse, ToolName: fmt.Sprint("tool", i)})
		if err := m.Measure("p", events.Measurement{Name: "jobs_total", Labels: map[string]string{"id": fmt.Sprint(i)}, Value: 1}); err != nil {
			t.Fatal(err)
		}
	}
	wantLines(t, textOf(t, m), `jobs_total{id="other"} 744`, `verboo_tool_calls_total{outcome="success",tool="other"} 744`)
}

func BenchmarkObserve(b *testing.B) {
	m := metrics.New()
	e := &events.Event{Name: events.PostToolUse, ToolName: "Read", DurationMs: 1}
	for b.Loop() {
		m.Observe(e)
	}
}

func TestSpendingAloneIsNoRequest(t *testing.T) {
	t.Parallel()
	m := metrics.New()
	for purpose, outcome := range map[string]events.Outcome{"remote": "", "unfinished": events.Cancelled} {
		m.Observe(&events.Event{Name: events.ModelReplied, Key: purpose, Purpose: purpose, Outcome: outcome, Model: "p/m", Usage: events.Usage{CostUSD: 1}})
	}
	text := textOf(t, m)
	wantLines(t, text, `verboo_cost_usd_total{model="p/m"} 2`)
	if strings.Contains(text, "verboo_model_") {
		t.Errorf("a request was counted or timed:\n%s", text)
	}
}
