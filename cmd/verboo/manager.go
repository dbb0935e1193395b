package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/kernel"
	"github.com/verboo-kernel/verboo/kernel/dropin"
	"github.com/verboo-kernel/verboo/kernel/host"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	managerName = "plugins"
	managerHint = "[list | logs NAME | check PATH | reload]"
	managerHelp = `list        Show each plugin's state, process, restarts and offers.
logs NAME   Show what a plugin printed in this project.
check PATH  Run a file through the plugin protocol, and explain each failure.
reload      Ask every drop-in for its manifest again.

Drop-ins are the executables in ~/.verboo/plugins and a trusted project's .verboo/plugins.`
	// shownLog bounds a log that is shown in a session.
	shownLog = 8 << 10
)

// manager is the plugin that manages plugins. It is part of the wiring, since
// only the wiring knows where plugins come from.
func (a *app) manager() *sdk.Plugin {
	const description = "List, check and reload plugins"
	return &sdk.Plugin{
		Name: managerName, Description: description, TrustFiles: []string{dropin.ProjectDir},
		Offers: sdk.Offers{Commands: []sdk.Command{
			{Command: events.Command{Name: "plugins", Description: description, Hint: managerHint, Slash: true}, Run: a.managePlugins},
			{Command: events.Command{Name: "plugin", Description: description, Hint: managerHint, Help: managerHelp, Subcommand: true}, Run: a.managePlugins},
		}},
	}
}

func (a *app) managePlugins(ctx context.Context, _ *sdk.Host, call events.CommandCall) (result events.CommandResult, err error) {
	a.dropIns.mu.Lock()
	defer a.dropIns.mu.Unlock()
	args, inSession := call.Args, call.SessionID != ""
	is := func(verb string, operands int) bool { return len(args) == 1+operands && args[0] == verb }
	switch {
	case len(args) == 0, is("list", 0), is("reload", 0) && !inSession: // which the start-up has done
		result.Output = a.listPlugins(inSession)
	case is("reload", 0):
		var report []string
		report, err = a.reload(ctx)
		result.Output = strings.Join(report, "\n")
	case is("logs", 1):
		result.Output, err = a.pluginLog(args[1])
		if inSession {
			result.Output = clip.Middle(result.Output, shownLog)
		}
	case is("check", 1):
		return a.checkPlugin(ctx, args[1])
	default:
		err = usage("expected one of %s", managerHint)
	}
	return result, err
}

func (a *app) pluginLog(name string) (string, error) {
	if !events.IsName(name) {
		return "", usage("there is no plugin %q", name)
	}
	log, err := os.ReadFile(host.LogPath(kernel.LogDir(a.project), name))
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return strings.ToValidUTF8(string(log), "\uFFFD"), err
	case slices.ContainsFunc(a.dropIns.found.Claims, func(m events.Manifest) bool { return m.Name == name }):
		return name + " has printed nothing in this project.", nil
	}
	return "", usage("there is no plugin %q", name)
}

func (a *app) checkPlugin(ctx context.Context, path string) (result events.CommandResult, err error) {
	s, err := a.settings(a.dropIns.trust)
	if err != nil {
		return result, err
	}
	file := dropin.At(pathname.Absolute(a.project.UserHome, a.project.Cwd, path))
	declared := events.Manifest{Name: file.Name}
	for _, p := range a.dropIns.found.Plugins {
		if p.Name == file.Name { // so that it gets the keys that it is known to read
			declared = p.Manifest
		}
	}
	manifest, findings := dropin.Check(ctx, file, a.setup(s, declared, bootOptions{}), a.hostOptions())
	var text strings.Builder
	for _, f := range findings {
		if f.Fault == nil {
			fmt.Fprintf(&text, "ok    %s\n", f.Claim)
			continue
		}
		result.ExitCode = 1
		fmt.Fprintf(&text, "FAIL  %s\n      %s\n      %s\n", f.Claim, strings.ReplaceAll(f.Fault.Error(), "\n", "\n      "), f.Advice)
	}
	if result.ExitCode == 0 {
		fmt.Fprintf(&text, "\n%s conforms. It offers: %s", file.Name, offersOf(manifest))
	} else {
		fmt.Fprintf(&text, "\n\"verboo plugin logs %s\" shows what it printed.", file.Name)
	}
	result.Output = text.String()
	return result, nil
}
