package main

import (
	"context"
	"path/filepath"
	"slices"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/kernel"
	"github.com/verboo-kernel/verboo/kernel/dropin"
	"github.com/verboo-kernel/verboo/kernel/host"
	"github.com/verboo-kernel/verboo/kernel/settings"
	"github.com/verboo-kernel/verboo/plugins/providers"
)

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
	// "plugin reload" and "doctor" ask every file anew, and take no answer from the cache.
	d.catalog.Patient = slices.Equal(args, []string{"plugin", "reload"}) || len(args) > 0 && args[0] == doctorName
	a.searchDropIns()
}

func (a *app) searchDropIns() {
	d := &a.dropIns
	a.plugins = a.builtIns
	if a.projectErr == nil {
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
		if d.host == nil { // before the boot, no drop-in may inherit a key either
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
