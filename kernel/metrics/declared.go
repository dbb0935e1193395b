package metrics

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/model"

	"github.com/verboo-kernel/verboo/events"
)

const (
	maxDeclared   = 64  // metrics of one plugin
	maxSeries     = 256 // of one declared metric
	maxLabelBytes = 64
)

// declared is a plugin's own metric.
type declared struct {
	events.Metric
	plugin string
	update func(labels []string, value float64)
	series map[string]bool
}

// Declare registers a plugin's metrics. Declaring one again, as a plugin does
// when it restarts, keeps its values. A fault in one does not affect the others.
func (m *Metrics) Declare(plugin string, metrics []events.Metric) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	var faults []error
	for _, metric := range metrics {
		if err := m.declare(plugin, metric); err != nil {
			faults = append(faults, events.Errorf(events.CodeInvalid, "plugin %s: metric %q: %v", plugin, metric.Name, err))
		}
	}
	return errors.Join(faults...)
}

func (m *Metrics) declare(plugin string, metric events.Metric) error {
	if d := m.declared[metric.Name]; d != nil {
		if d.plugin != plugin || !reflect.DeepEqual(d.Metric, metric) {
			return fmt.Errorf("plugin %s has declared that name", d.plugin)
		}
		return nil
	}
	if !model.LegacyValidation.IsValidMetricName(metric.Name) {
		return errors.New("a name is made of letters, digits and _")
	}
	for _, label := range metric.Labels {
		if !model.LegacyValidation.IsValidLabelName(label) || label == model.BucketLabel {
			return fmt.Errorf("%q cannot be a label", label)
		}
	}
	if m.declaredBy(plugin) >= maxDeclared {
		return fmt.Errorf("a plugin has at most %d metrics", maxDeclared)
	}
	d := &declared{Metric: metric, plugin: plugin, series: map[string]bool{}}
	var collector prometheus.Collector
	switch metric.Type {
	case "counter":
		v := prometheus.NewCounterVec(prometheus.CounterOpts{Name: metric.Name, Help: metric.Help}, metric.Labels)
		collector, d.update = v, func(labels []string, value float64) { v.WithLabelValues(labels...).Add(value) }
	case "gauge":
		v := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: metric.Name, Help: metric.Help}, metric.Labels)
		collector, d.update = v, func(labels []string, value float64) { v.WithLabelValues(labels...).Set(value) }
	case "histogram":
		v := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: metric.Name, Help: metric.Help, Buckets: buckets()}, metric.Labels)
		collector, d.update = v, func(labels []string, value float64) { v.WithLabelValues(labels...).Observe(value) }
	default:
		return errors.New("the type must be counter, gauge or histogram")
	}
	if err := m.registry.Register(collector); err != nil {
		return err
	}
	m.declared[metric.Name] = d
	return nil
}

func (m *Metrics) declaredBy(plugin string) (n int) {
	for _, d := range m.declared {
		if d.plugin == plugin {
			n++
		}
	}
	return n
}

// Measure updates a metric that the plugin has declared. A label value that is
// no short word becomes "other", and so do all of a series that is one too many.
func (m *Metrics) Measure(plugin string, measurement events.Measurement) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	d, value := m.declared[measurement.Name], measurement.Value
	if d == nil || d.plugin != plugin {
		return events.Errorf(events.CodeNotFound, "plugin %s has not declared the metric %q", plugin, measurement.Name)
	}
	if math.IsNaN(value) || math.IsInf(value, 0) || value < 0 && d.Type == "counter" {
		return events.Errorf(events.CodeInvalid, "the %s %s cannot take the value %v", d.Type, d.Name, value)
	}
	labels := make([]string, len(d.Labels))
	for name, label := range measurement.Labels {
		i := slices.Index(d.Labels, name)
		if i < 0 {
			return events.Errorf(events.CodeInvalid, "the metric %s has no label %q", d.Name, name)
		}
		labels[i] = label
		if !isWord(label) {
			labels[i] = other
		}
	}
	if key := strings.Join(labels, " "); d.series[key] || len(d.series) < maxSeries {
		d.series[key] = true
	} else {
		labels = slices.Repeat([]string{other}, len(labels))
	}
	d.update(labels, value)
	return nil
}

func isWord(text string) bool {
	return len(text) <= maxLabelBytes && !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.:/", r)
	})
}
