package dropin

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/kernel/host"
	"github.com/verboo-kernel/verboo/kernel/settings"
)

// A Search says where to look for plugins.
type Search struct {
	Project   events.Project
	BuiltIn   []events.Manifest // one of which has ProjectDir among its TrustFiles
	Named     []string          // paths from the command line
	TrustOnce bool
	// Prepare is called before any file runs, and says what plugins are told.
	Prepare func(*settings.Settings) (setupOf func(events.Manifest) events.Setup, err error)
}

// Found is the result of a search.
type Found struct {
	// Plugins are weakest first: each replaces those of its name before it.
	Plugins []Plugin
	Off     []File
	// Claims are the manifests, the built-in ones too, for reading settings and
	// judging trust.
	Claims []events.Manifest
}

// anyKey keeps the keys of a plugin that has not spoken from being mistakes.
var anyKey = events.Manifest{Settings: []events.SettingKey{{Key: "*"}}}

// Discover finds and declares the plugins. Settings say which files may run,
// and those say which settings there are, so it reads the settings as it goes.
func (c *Catalog) Discover(s Search) (Found, error) {
	found := Found{Claims: slices.Clone(s.BuiltIn)}
	user, project, named, err := s.files()
	if err != nil {
		return found, err
	}
	own, err := c.admit(s, &found, slices.Concat(user, named), false)
	if err != nil {
		return found, err
	}
	projects, err := c.admit(s, &found, project, true)
	// Those that the command line names are the strongest.
	split := slices.IndexFunc(own, func(p Plugin) bool { return slices.Contains(named, p.File) })
	if split < 0 {
		split = len(own)
	}
	found.Plugins = slices.Concat(own[:split], projects, own[split:])
	if len(found.Plugins) < len(user)+len(project)+len(named) || slices.ContainsFunc(found.Plugins, func(p Plugin) bool { return p.Fault != nil }) {
		found.Claims = append(found.Claims, anyKey)
	}
	return found, err
}

// admit declares the files that the settings let run, and adds their claims to found.
func (c *Catalog) admit(s Search, found *Found, files []File, needTrust bool) ([]Plugin, error) {
	if len(files) == 0 {
		return nil, nil
	}
	current, err := settings.Load(s.Project, append(slices.Clone(found.Claims), anyKey), s.TrustOnce)
	if err != nil || needTrust && !current.Trusted {
		return nil, err
	}
	var enabled []File
	for _, f := range files {
		if current.Enabled(f.Name) {
			enabled = append(enabled, f)
		} else {
			found.Off = append(found.Off, f)
		}
	}
	setupOf, err := s.Prepare(current)
	if err != nil {
		return nil, err
	}
	plugins := c.Declare(enabled, setupOf)
	for i, p := range plugins {
		if needTrust { // what trust covers cannot depend on having it
			p.Manifest.TrustFiles, plugins[i].trusted = nil, stamp(p.Path)
		}
		found.Claims = append(found.Claims, p.Manifest)
	}
	return plugins, nil
}

func (s Search) files() (user, project, named []File, err error) {
	for _, path := range s.Named {
		path = pathname.Absolute(s.Project.UserHome, s.Project.Cwd, path)
		if _, err := os.Stat(path); err != nil {
			return nil, nil, nil, events.Errorf(events.CodeInvalid, "there is no plugin at %s", path)
		}
		named = append(named, At(path))
	}
	userDir, projectDir := filepath.Join(s.Project.Home, "plugins"), filepath.Join(s.Project.Root, ProjectDir)
	if user, err = In(userDir); err == nil && projectDir != userDir {
		project, _ = In(projectDir) // a stranger's folder must not stop verboo; asking for trust names the cause
	}
	return slices.DeleteFunc(user, func(f File) bool { return slices.Contains(named, f) }), project, named, err
}

// Usable returns the plugins that are sound and not replaced.
func (f Found) Usable() (usable []Plugin) {
	for _, p := range f.Plugins {
		if p.Fault == nil {
			usable = append(slices.DeleteFunc(usable, func(weaker Plugin) bool { return weaker.Name == p.Name }), p)
		}
	}
	return usable
}

// Notices name the files that are passed over.
func (f Found) Notices() (notices []string) {
	for _, p := range f.Plugins {
		if p.Fault != nil {
			notices = append(notices, fmt.Sprintf(`plugin %s is passed over ("verboo plugin reload" tries again): %v`, p.Path, p.Fault))
		}
	}
	return notices
}

// Source returns what a host needs to run the plugin.
func (p Plugin) Source(setup events.Setup) host.Source {
	return host.Source{Manifest: p.Manifest, Setup: setup, Command: []string{p.Path}, Foreign: true, Verify: p.verify, LateMark: p.lateMark}
}

func (p Plugin) verify() error {
	if p.trusted != "" && p.trusted != stamp(p.Path) {
		return errors.New(`its file has changed since it was trusted: run "verboo trust", then /plugins reload`)
	}
	return nil
}

// lateMark has the stamp in its name, so that a changed plugin is waited for again.
func (p Plugin) lateMark(offer string) string {
	return filepath.Join(p.cache, digest([]byte(p.Stamp+offer))+".late")
}
