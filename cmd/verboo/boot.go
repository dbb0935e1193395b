package main

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/kernel"
	"github.com/verboo-kernel/verboo/kernel/settings"
	"github.com/verboo-kernel/verboo/plugins/providers"
	"github.com/verboo-kernel/verboo/rules/permission"
)

const trustFlag = "trust-project"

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

// bootFlags adds verboo's own flags and the plugins' to a command.
func (a *app) bootFlags(c *cobra.Command, o *bootOptions) {
	f := c.Flags()
	f.StringVar(&o.model, "model", "", "`provider/model`, or sonnet, opus or haiku")
	f.StringVar(&o.mode, "permission-mode", "", "what may run without asking: "+strings.Join(modeNames(), ", "))
	f.BoolVar(&o.bypass, "dangerously-skip-permissions", false, "the same as --permission-mode bypassPermissions")
	f.StringArrayVar(&o.allow, "allowedTools", nil, "`rules` that need no approval, such as 'Bash(go test *),Edit'")
	f.StringArrayVar(&o.deny, "disallowedTools", nil, "`rules` that are refused in every mode")
	f.BoolVar(&o.trust, trustFlag, false, "trust this project's settings for this run")
	f.StringArray(pluginFlag, nil, "also use the plugin at this `path`") // see cutPluginFlags
	f.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.Replace(name, "allowed-tools", "allowedTools", 1))
	})
	_ = c.RegisterFlagCompletionFunc("permission-mode", cobra.FixedCompletions(modeNames(), cobra.ShellCompDirectiveNoFileComp))

	o.flags = map[string]string{}
	for _, p := range a.plugins {
		for _, flag := range p.manifest.Flags {
			set := func(value string) error { o.flags[flag.Name] = value; return nil }
			switch {
			case f.Lookup(flag.Name) != nil:
			case flag.Switch:
				f.BoolFunc(flag.Name, flag.Usage, set)
			default:
				f.Func(flag.Name, flag.Usage, set)
			}
		}
	}
}

func modeNames() (names []string) {
	for _, m := range events.PermissionModes {
		names = append(names, string(m))
	}
	return names
}

func (a *app) settings(trustOnce bool) (*settings.Settings, error) {
	if err := cmp.Or(a.lost, a.dropIns.fault); err != nil {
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
			options.Plugins = append(options.Plugins, source)
		case o.passOver != nil:
			o.passOver(p.manifest.Name, err)
		default:
			return nil, usage("%v", err)
		}
	}
	options.KeepSessions = time.Duration(s.KeepSessionDays) * 24 * time.Hour
	k, err := kernel.Start(options)
	if err == nil {
		a.manage(k, s, o)
	}
	return k, err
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
