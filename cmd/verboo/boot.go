package main

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/kernel"
	"github.com/verboo-kernel/verboo/kernel/host"
	"github.com/verboo-kernel/verboo/kernel/settings"
	"github.com/verboo-kernel/verboo/plugins/providers"
	"github.com/verboo-kernel/verboo/rules/permission"
)

// bootOptions are the flags that shape a kernel, whatever command starts it.
type bootOptions struct {
	model, mode string
	bypass      bool
	allow, deny []string
	trust       bool
	flags       map[string]string // of plugins, if given
	subcommand  string
	meter       kernel.Meter
	// passOver, if set, is told of a plugin that cannot be set up, and the boot goes on.
	passOver func(plugin string, err error)
}

func (a *app) settings(trustOnce bool) (*settings.Settings, error) {
	if err := cmp.Or(a.projectErr, a.dropIns.fault); err != nil {
		return nil, err
	}
	return settings.Load(a.project, a.manifests(), trustOnce)
}

// boot reads the settings and starts a kernel. It takes provider keys out of the
// environment, so that no child inherits them.
func (a *app) boot(o bootOptions) (*kernel.Kernel, error) {
	s, err := a.settings(o.trust)
	if err != nil {
		return nil, err
	}
	options := kernel.Options{Project: a.project, Notices: s.Notices, Sweeper: []string{a.self, sweepEntry}, Meter: o.meter}
	if options.Policy, err = a.policy(s.Policy, o); err != nil {
		return nil, err
	}
	catalog, err := providers.New(s.ModelSettings, getenv, a.project.Cwd)
	if err != nil {
		return nil, err
	}
	options.Models = catalog
	for name, key := range catalog.Secrets() {
		options.Secrets = append(options.Secrets, key)
		withhold(name)
	}
	options.Notices = append(options.Notices, a.configureDropIns(s, o)...)
	if options.Plugins, err = a.sources(s, o); err != nil {
		return nil, err
	}
	options.KeepSessions = time.Duration(s.KeepSessionDays) * 24 * time.Hour
	k, err := kernel.Start(options)
	if err == nil {
		a.manage(k, s, o)
	}
	return k, err
}

// sources sets up the plugins that the settings leave on.
func (a *app) sources(s *settings.Settings, o bootOptions) (sources []host.Source, _ error) {
	for _, p := range a.plugins {
		if !s.Enabled(p.manifest.Name) {
			if i := slices.IndexFunc(p.manifest.Flags, func(f events.Flag) bool { return o.flags[f.Name] != "" }); i >= 0 {
				return nil, usage("--%s needs the plugin %s, which the settings switch off", p.manifest.Flags[i].Name, p.manifest.Name)
			}
			continue
		}
		source, err := p.source(a.setup(s, p.manifest, o))
		switch {
		case err == nil:
			sources = append(sources, source)
		case o.passOver != nil:
			o.passOver(p.manifest.Name, err)
		default:
			return nil, usage("%v", err)
		}
	}
	return sources, nil
}

func (a *app) setup(s *settings.Settings, m events.Manifest, o bootOptions) events.Setup {
	setup := events.Setup{
		Project: a.project, Trusted: s.Trusted, Settings: s.For(m), Flags: o.flags, Subcommand: o.subcommand, Secrets: map[string]string{},
	}
	for _, name := range s.SecretNames(m.Name) {
		if value := getenv(name); value != "" {
			setup.Secrets[name] = value
		}
	}
	return setup
}

// policy adds the flags to the settings' policy.
func (a *app) policy(p events.Policy, o bootOptions) (events.Policy, error) {
	switch mode, known := permission.ParseMode(o.mode); {
	case o.bypass:
		p.Mode = events.ModeBypass
	case known, o.mode == "dontAsk": // Claude Code's name for what a headless run does anyway
		p.Mode = mode
	case o.mode != "":
		return p, usage("--permission-mode must be one of %s, not %q", strings.Join(modeNames(), ", "), o.mode)
	}
	rules := func(flag string, lists []string) (all []events.Rule) {
		for _, list := range lists {
			for _, text := range permission.SplitRules(list) {
				all = append(all, events.Rule{Text: text, Source: "--" + flag, Base: a.project.Root})
			}
		}
		return all
	}
	p.Allow, p.Deny = append(p.Allow, rules("allowedTools", o.allow)...), append(p.Deny, rules("disallowedTools", o.deny)...)
	return p, nil
}
