package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/verboo-kernel/verboo/events"
)

// Watch adds the metrics that are read when they are asked for: the state of the
// plugins, and the count of messages that the bus dropped. Call it once.
func (m *Metrics) Watch(plugins func() []events.PluginStatus, dropped func() int64) {
	describe := func(name, help, label string) *prometheus.Desc {
		return prometheus.NewDesc(name, help, []string{label}, nil)
	}
	var (
		up       = describe("verboo_plugin_up", "1 if the plugin is running or not needed yet, 0 if it has crashed or was given up on.", "plugin")
		running  = describe("verboo_plugin_running", "1 if the plugin is running.", "plugin")
		restarts = describe("verboo_plugin_restarts_total", "Times that the plugin was started again.", "plugin")
		lost     = describe("verboo_dropped_messages_total", "Messages that a slow plugin, or a slow client of the bus, did not get.", "receiver")
	)
	m.registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		out <- prometheus.MustNewConstMetric(lost, prometheus.CounterValue, float64(dropped()), "(bus)")
		for _, p := range plugins() {
			name := p.Manifest.Name
			out <- prometheus.MustNewConstMetric(up, prometheus.GaugeValue, number(p.State == events.PluginRunning || p.State == events.PluginIdle), name)
			out <- prometheus.MustNewConstMetric(running, prometheus.GaugeValue, number(p.State == events.PluginRunning), name)
			out <- prometheus.MustNewConstMetric(restarts, prometheus.CounterValue, float64(p.Restarts), name)
			out <- prometheus.MustNewConstMetric(lost, prometheus.CounterValue, float64(p.Dropped), name)
		}
	}))

	// A resumed session does not announce its tools again.
	statuses := plugins()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, p := range statuses {
		for _, tool := range p.Manifest.Tools {
			m.tools.admit(tool.Name)
		}
	}
}

func number(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
