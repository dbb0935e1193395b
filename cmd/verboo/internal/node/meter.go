package node

import (
	"slices"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/kernel"
)

// A SharedMeter lets several kernels count in one meter.
type SharedMeter struct {
	kernel.Meter

	once    sync.Once
	mu      sync.Mutex
	plugins []func() []events.PluginStatus
	dropped []func() int64
}

// Watch adds a kernel.
func (m *SharedMeter) Watch(plugins func() []events.PluginStatus, dropped func() int64) {
	m.mu.Lock()
	m.plugins, m.dropped = append(m.plugins, plugins), append(m.dropped, dropped)
	m.mu.Unlock()
	m.once.Do(func() { m.Meter.Watch(m.allPlugins, m.allDropped) })
}

// allPlugins adds up each plugin's counts, and gives it its gravest state.
func (m *SharedMeter) allPlugins() (all []events.PluginStatus) {
	m.mu.Lock()
	defer m.mu.Unlock()
	rising := []events.PluginState{events.PluginIdle, events.PluginRunning, events.PluginCrashed, events.PluginFailed}
	for _, plugins := range m.plugins {
		for _, p := range plugins() {
			i := slices.IndexFunc(all, func(seen events.PluginStatus) bool { return seen.Manifest.Name == p.Manifest.Name })
			if i < 0 {
				all = append(all, p)
				continue
			}
			all[i].Restarts, all[i].Dropped = all[i].Restarts+p.Restarts, all[i].Dropped+p.Dropped
			all[i].State = rising[max(slices.Index(rising, all[i].State), slices.Index(rising, p.State))]
		}
	}
	return all
}

func (m *SharedMeter) allDropped() (total int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, dropped := range m.dropped {
		total += dropped()
	}
	return total
}
