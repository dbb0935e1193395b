package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/kernel"
	"github.com/verboo-kernel/verboo/kernel/settings"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// manage lets the plugin commands act on a kernel that has just started.
func (a *app) manage(k *kernel.Kernel, s *settings.Settings, o bootOptions) {
	d := &a.dropIns
	d.mu.Lock()
	defer d.mu.Unlock()
	d.host, d.options, d.loaded = k.Host, o, a.versions(s)
}

// versions tells whether a plugin must be restarted: a drop-in's changes with
// its files and its setup.
func (a *app) versions(s *settings.Settings) map[string]string {
	versions := map[string]string{}
	for _, p := range a.plugins {
		if p.version != "" {
			p.version += string(sdk.JSON(a.setup(s, p.manifest, bootOptions{})))
		}
		if s.Enabled(p.manifest.Name) {
			versions[p.manifest.Name] = p.version
		}
	}
	return versions
}

// reload brings the host's plugins in line with the files and the settings. If
// the settings cannot be read, nothing changes.
func (a *app) reload(ctx context.Context) ([]string, error) {
	d := &a.dropIns
	catalog := a.newCatalog(ctx)
	defer catalog.Close()
	catalog.Patient = true
	found, err := a.discover(catalog)
	if err != nil {
		return nil, err
	}
	s, err := settings.Load(a.project, found.Claims, d.trust)
	if err != nil {
		return nil, err
	}
	catalog.Configure(found.Plugins, func(m events.Manifest) events.Setup { return a.setup(s, m, d.options) })
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	d.found, a.plugins = found, withDropIns(a.newBuiltIns(), found)
	return slices.Concat(a.updateHost(s), found.Notices(), s.Notices), nil
}

// updateHost removes, adds and restarts plugins, and reports each change. One
// that has failed is restarted even if it is as it was.
func (a *app) updateHost(s *settings.Settings) (report []string) {
	d := &a.dropIns
	wanted, failed := a.versions(s), map[string]bool{}
	for _, status := range d.host.Status() {
		name := status.Manifest.Name
		if _, stays := wanted[name]; !stays && name != managerName {
			d.host.Remove(name)
			report = append(report, name+": removed")
		}
		failed[name] = status.State == events.PluginFailed || status.State == events.PluginCrashed
	}
	for _, p := range a.plugins {
		name := p.manifest.Name
		version, enabled := wanted[name]
		old, known := d.loaded[name]
		if !enabled || name == managerName || known && old == version && !failed[name] {
			continue
		}
		source, err := p.source(a.setup(s, p.manifest, d.options))
		switch {
		case err != nil:
			delete(wanted, name)
			report = append(report, fmt.Sprintf("%s: %v", name, err))
			continue
		case known:
			report = append(report, name+": reloaded")
		default:
			report = append(report, name+": added")
		}
		d.host.Add(source)
	}
	d.loaded = wanted
	if report == nil {
		return []string{"No plugin has changed."}
	}
	return report
}
