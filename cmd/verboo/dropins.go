package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/kernel"
	"github.com/verboo-kernel/verboo/kernel/dropin"
	"github.com/verboo-kernel/verboo/kernel/host"
	"github.com/verboo-kernel/verboo/kernel/settings"
	"github.com/verboo-kernel/verboo/plugins/providers"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const pluginFlag = "plugin"

// dropIns is what an app knows of the plugins that are files.
type dropIns struct {
	catalog *dropin.Catalog
	named   []string
	trust   bool

	// After the boot, mu guards the rest, and the app's plugins.
	mu      sync.Mutex
	found   dropin.Found
	fault   error // of the search
	options bootOptions
	host    *host.Host
	loaded  map[string]string // the version of each plugin that the host has
}

// cutPluginFlags takes out the flags that decide which plugins there are. They are
// needed before the others can be parsed, since plugins add flags and commands.
func cutPluginFlags(args []string) (named []string, trust bool, rest []string) {
	for i := 0; i < len(args); i++ {
		path, isNamed := strings.CutPrefix(args[i], "--"+pluginFlag+"=")
		switch arg := args[i]; {
		case arg == "--":
			return named, trust, append(rest, args[i:]...)
		case isNamed:
			named = append(named, path)
		case arg == "--"+pluginFlag && i+1 < len(args):
			named, i = append(named, args[i+1]), i+1
		case arg == "--"+trustFlag, arg == "--"+trustFlag+"=true":
			trust = true
		default:
			rest = append(rest, arg)
		}
	}
	return named, trust, rest
}

func (a *app) hostOptions() host.Options {
	return host.Options{LogDir: kernel.LogDir(a.project), Sweeper: []string{a.self, sweepEntry}}
}

func (a *app) newCatalog(ctx context.Context) *dropin.Catalog {
	return dropin.NewCatalog(ctx, filepath.Join(a.project.Home, "cache", "plugins"), a.hostOptions())
}

// findDropIns adds the drop-ins to the built-in plugins. The caller closes the catalog.
func (a *app) findDropIns(ctx context.Context, args []string) {
	d := &a.dropIns
	d.catalog = a.newCatalog(ctx)
	d.named, d.trust, args = cutPluginFlags(args)
	// Those commands are a start-up which asks every file anew.
	d.catalog.Patient = slices.Equal(args, []string{"plugin", "reload"}) || len(args) > 0 && args[0] == doctorName
	a.searchDropIns()
}

func (a *app) searchDropIns() {
	d := &a.dropIns
	if a.plugins = a.builtIns; a.lost == nil {
		d.found, d.fault = a.discover(d.catalog)
		a.plugins = withDropIns(a.plugins, d.found)
	}
}

func (a *app) discover(catalog *dropin.Catalog) (dropin.Found, error) {
	d := &a.dropIns
	search := dropin.Search{Project: a.project, Named: d.named, TrustOnce: d.trust}
	for _, p := range a.builtIns {
		search.BuiltIn = append(search.BuiltIn, p.manifest)
	}
	search.Prepare = func(s *settings.Settings) (func(events.Manifest) events.Setup, error) {
		models, err := providers.New(s.ModelSettings, getenv, a.project.Cwd)
		if err != nil {
			return nil, err
		}
		if d.host == nil {
			for name := range models.Secrets() {
				withhold(name)
			}
		}
		return func(m events.Manifest) events.Setup { return a.setup(s, m, bootOptions{}) }, nil
	}
	return catalog.Discover(search)
}

// withDropIns puts each drop-in in the place of the plugin of its name, or last.
func withDropIns(builtIn []plugin, found dropin.Found) []plugin {
	all := slices.Clone(builtIn)
	for _, p := range found.Usable() {
		added := plugin{manifest: p.Manifest, version: p.Stamp, source: func(setup events.Setup) (host.Source, error) { return p.Source(setup), nil }}
		if i := slices.IndexFunc(all, func(b plugin) bool { return b.manifest.Name == p.Name }); i >= 0 {
			all[i] = added
		} else {
			all = append(all, added)
		}
	}
	return all
}

// configureDropIns completes the drop-ins' manifests, and names those passed over.
func (a *app) configureDropIns(s *settings.Settings, o bootOptions) (notices []string) {
	d := &a.dropIns
	if len(d.found.Plugins) > 0 {
		d.catalog.Configure(d.found.Plugins, func(m events.Manifest) events.Setup { return a.setup(s, m, o) })
		a.plugins = withDropIns(a.builtIns, d.found)
	}
	return d.found.Notices()
}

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
func (a *app) reload(ctx context.Context) (report []string, err error) {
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
	if d.loaded = wanted; report == nil {
		report = []string{"No plugin has changed."}
	}
	return slices.Concat(report, found.Notices(), s.Notices), nil
}
