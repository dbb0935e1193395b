package main

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/verboo-kernel/verboo/cmd/verboo/internal/console"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/kernel/host"
	"github.com/verboo-kernel/verboo/kernel/project"
)

// An app is what every command starts from: the project and the plugins.
type app struct {
	project events.Project
	// projectErr says why there is no project. Help and version work all the same.
	projectErr error
	self       string // the path of this program
	// plugins are the built-in ones with the drop-ins in their places.
	plugins, builtIns []plugin
	dropIns           dropIns
}

// A plugin is known by what it declares before it has seen any settings.
type plugin struct {
	manifest events.Manifest
	version  string // of a drop-in's files
	// source completes the manifest, and says how the plugin is started.
	source func(events.Setup) (host.Source, error)
}

func newApp(ctx context.Context, args []string) *app {
	a := &app{}
	cwd, err := os.Getwd()
	if err == nil {
		a.project, err = project.Find(cwd, os.Getenv)
	}
	self, noSelf := os.Executable()
	a.self, a.projectErr = self, cmp.Or(err, noSelf)
	a.builtIns = a.newBuiltIns()
	a.findDropIns(ctx, args)
	return a
}

func (a *app) newBuiltIns() (plugins []plugin) {
	for _, b := range append(slices.Clip(builtins), linked(a.manager)) {
		p := b.new()
		plugins = append(plugins, plugin{manifest: p.Manifest(), source: func(setup events.Setup) (s host.Source, err error) {
			s.Setup = setup
			if b.linked {
				s.Link = p.Start
			} else {
				s.Command = []string{a.self, pluginEntry, p.Name}
			}
			s.Manifest, err = p.Prepare(setup)
			return s, err
		}})
	}
	return plugins
}

// manifests says which settings there are, and which files need trust.
func (a *app) manifests() []events.Manifest { return a.dropIns.found.Claims }

func (a *app) command() *cobra.Command {
	root := a.runCommand()
	root.Use, root.Version = "verboo", version()
	root.Long = "verboo is a terminal coding agent that you can leave running.\nWith no command it does what \"verboo run\" does."
	root.SilenceErrors, root.SilenceUsage, root.SuggestionsMinimumDistance = true, true, 2
	root.SetFlagErrorFunc(func(c *cobra.Command, err error) error { return usage("%v; see \"%s --help\"", err, c.CommandPath()) })
	root.Args = func(c *cobra.Command, args []string) error {
		if len(args) == 0 || c.Flags().NFlag() > 0 || strings.ContainsAny(args[0], " \n") {
			return onePrompt(c, args)
		}
		if near := c.SuggestionsFor(args[0]); len(near) > 0 {
			return usage("there is no command %q; did you mean %q?", args[0], near[0])
		}
		return usage("there is no command %q; to give a prompt, use \"verboo run\"", args[0])
	}
	root.AddCommand(
		a.runCommand(),
		a.eventsCommand(),
		a.serveCommand(),
		a.taskCommand(),
		a.attachCommand(),
		a.nodesCommand(),
		a.sessionsCommand(),
		a.trustCommand(),
		a.doctorCommand(),
		a.versionCommand(),
	)
	for _, p := range a.plugins {
		for _, c := range p.manifest.Commands {
			if c.Subcommand && !slices.ContainsFunc(root.Commands(), func(own *cobra.Command) bool { return own.Name() == c.Name }) {
				root.AddCommand(a.subcommand(c))
			}
		}
	}
	return root
}

// subcommand leaves the arguments to the plugin.
func (a *app) subcommand(declared events.Command) *cobra.Command {
	return &cobra.Command{
		Use: strings.TrimSpace(declared.Name + " " + declared.Hint), Short: declared.Description, Long: declared.Help,
		DisableFlagParsing: true, DisableFlagsInUseLine: true,
		RunE: func(c *cobra.Command, args []string) error {
			own := args
			if i := slices.Index(args, "--"); i >= 0 {
				own = args[:i]
			}
			if slices.Contains(own, "--help") || slices.Contains(own, "-h") {
				return c.Help()
			}
			options := bootOptions{subcommand: declared.Name}
			_, options.trust, args = cutPluginFlags(args)
			k, err := a.boot(options)
			if err != nil {
				return err
			}
			result, err := k.Subcommand(c.Context(), events.CommandCall{Name: declared.Name, Args: args, Text: strings.Join(args, " ")})
			err = cmp.Or(err, k.Close())
			for _, notice := range k.Notices() {
				console.Say(notice)
			}
			console.Print(result.Output)
			return cmp.Or(err, error(exit(result.ExitCode)))
		},
	}
}
