// Package metrics turns the kernel's events and plugins' measurements into
// Prometheus metrics. The number of series is bounded, whatever a model or a
// plugin sends.
package metrics

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/verboo-kernel/verboo/events"
)

// Metrics are those of one kernel. All methods may be called concurrently.
type Metrics struct {
	registry *prometheus.Registry

	toolCalls, modelRequests, tokens, cost, tasks *prometheus.CounterVec
	toolSeconds, modelSeconds, firstTokenSeconds  *prometheus.HistogramVec
	runningAgents                                 prometheus.Gauge

	mu            sync.Mutex
	tools, models vocabulary
	running       map[events.Ref]bool
	declared      map[string]*declared
}

// New returns metrics on a registry of their own.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	with := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help, label string) *prometheus.HistogramVec {
		return with.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets()}, []string{label})
	}
	m := &Metrics{
		registry:          registry,
		toolCalls:         counter("verboo_tool_calls_total", "Tool calls, by how they ended.", "tool", "outcome"),
		modelRequests:     counter("verboo_model_requests_total", "Attempts to ask a model, by success or the kind of failure.", "model", "outcome"),
		tokens:            counter("verboo_tokens_total", "Tokens that models read and wrote.", "model", "kind"),
		cost:              counter("verboo_cost_usd_total", "Dollars spent on models whose price is known.", "model"),
		tasks:             counter("verboo_tasks_total", "Tasks that ended, by the kind of agent and the outcome.", "agent", "outcome"),
		toolSeconds:       histogram("verboo_tool_duration_seconds", "Time that tool calls ran.", "tool"),
		modelSeconds:      histogram("verboo_model_duration_seconds", "Time until a model's reply was complete.", "model"),
		firstTokenSeconds: histogram("verboo_model_first_token_seconds", "Time until a model's reply began.", "model"),
		runningAgents:     with.NewGauge(prometheus.GaugeOpts{Name: "verboo_agents_running", Help: "Agents that are working on a task."}),

		tools: vocabulary{}, models: vocabulary{}, running: map[events.Ref]bool{}, declared: map[string]*declared{},
	}
	with.NewGauge(prometheus.GaugeOpts{Name: "verboo_start_time_seconds", Help: "Unix time at which verboo started."}).SetToCurrentTime()

	// Prometheus sees no increase in a series that begins at 1, and so would miss the first failure.
	for _, agent := range []string{mainAgent, worker, standIn} {
		for _, outcome := range []events.Outcome{events.Success, events.Failed, events.Timeout, events.Cancelled, events.Unknown} {
			m.tasks.WithLabelValues(agent, string(outcome))
		}
	}
	return m
}

// buckets span a file read and a long build, in seconds.
func buckets() []float64 {
	return []float64{.001, .005, .025, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600}
}

// Handler serves /metrics, with the Go runtime's and the process's, and /healthz.
func (m *Metrics) Handler() http.Handler {
	runtime := prometheus.NewRegistry()
	runtime.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(prometheus.Gatherers{m.registry, runtime}, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	return mux
}

// CheckFile says why WriteFile would fail, and leaves the file as it is.
func CheckFile(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("write metrics to %s: it is not a regular file", path)
	}
	var probe *os.File
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		probe, err = os.CreateTemp(filepath.Dir(path), ".verboo")
	}
	if err != nil {
		return fmt.Errorf("write metrics to %s: %w", path, err)
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// WriteFile replaces path atomically, for node_exporter's textfile collector.
// It leaves out the runtime's metrics, which would clash with the exporter's own.
func (m *Metrics) WriteFile(path string) error {
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = prometheus.WriteToTextfile(path, m.registry)
	}
	if err != nil {
		return fmt.Errorf("write metrics to %s: %w", path, err)
	}
	return nil
}
