package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/verboo-kernel/verboo/cmd/verboo/internal/checkup"
	"github.com/verboo-kernel/verboo/cmd/verboo/internal/console"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/exitcode"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/kernel"
	"github.com/verboo-kernel/verboo/kernel/bus"
	"github.com/verboo-kernel/verboo/kernel/mask"
	"github.com/verboo-kernel/verboo/kernel/settings"
	"github.com/verboo-kernel/verboo/plugins/providers"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const doctorName = "doctor"

// A doctor checks what the wiring knows of, and asks each plugin for the rest.
type doctor struct {
	*app
	checkup.Report
	options bootOptions
	mask    *mask.Mask
}

func (a *app) doctorCommand() *cobra.Command {
	var asJSON, strict bool
	d := &doctor{app: a, options: bootOptions{subcommand: doctorName}, mask: &mask.Mask{}}
	c := &cobra.Command{
		Use: doctorName, Short: "Check the setup, and say how to mend it", Args: exactly(0),
		Long: "Check the settings, trust, models, bus and plugins. It costs nothing, and prints no secret.\n" +
			"Add the flags of a run to check the setup that it would have.",
		RunE: func(c *cobra.Command, _ []string) error {
			d.examine(c.Context())
			if c.Context().Err() != nil {
				return c.Context().Err()
			}
			d.Version, d.OK = version(), d.Count(events.Broken) == 0 && (!strict || d.Count(events.Warning) == 0)
			text := d.Text()
			if asJSON {
				text = string(sdk.JSON(d.Report))
			}
			console.Print(d.mask.Text(text))
			if !d.OK {
				return exit(exitcode.Failed)
			}
			return nil
		},
	}
	c.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	c.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	a.bootFlags(c, &d.options)
	c.Flags().VisitAll(func(f *pflag.Flag) { f.Hidden = f.Name != "json" && f.Name != "strict" })
	return c
}

// note adds a check of the wiring's own, and reports whether it passed.
func (d *doctor) note(check, detail string, err error, remedy string) bool {
	d.Add(checkup.Own, checkup.Of(check, detail, err, remedy))
	return err == nil
}

func (d *doctor) examine(ctx context.Context) {
	const thenAgain = " The other checks wait for this one."
	if !d.note("project", d.project.Root, d.projectErr, "Start verboo in a folder that exists, with HOME set."+thenAgain) {
		return
	}
	d.note("state", d.project.StateDir, writable(d.project.StateDir), "Free some space, mend the folder's owner and mode, or set VERBOO_HOME.")
	terminal, err := d.findTerminal()
	found := checkup.Of(terminalProgram, terminal, err, "Install it, to use verboo without -p.")
	if err != nil {
		found.Health = events.Absent
	}
	d.Add(checkup.Own, found)

	s, err := d.settings(d.options.trust)
	if !d.note("settings", "all files are sound", err, "Mend the place that it names; docs/settings.md lists the keys."+thenAgain) {
		return
	}
	d.checkTrust(s)
	var passedOver checkup.Report
	d.options.passOver = func(plugin string, err error) {
		passedOver.Add(plugin, checkup.Of("setup", "", err, "Mend the file or flag that it names. Until then verboo does not start."))
	}
	k, err := d.boot(d.options)
	if !d.note("start-up", "the permission rules and providers are sound", err, "Mend the setting or flag that it names."+thenAgain) {
		return
	}
	defer k.Close() // it has no session to lose
	d.mask = k.Mask
	d.note("bus", "a client connected on loopback, and the kernel answered", ping(ctx, k), "Let verboo listen on, and connect to, 127.0.0.1.")
	policy, _ := d.policy(s.Policy, d.options) // the start-up has judged the flags
	d.examinePlugins(ctx, k, events.Scope{Cwd: d.project.Cwd, PermissionMode: policy.Mode})
	d.Findings = append(d.Findings, passedOver.Findings...)
	d.Add("models", k.Models.Catalog.(*providers.Catalog).Diagnose(ctx, d.options.model)...)
}

func writable(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(dir, ".doctor-*")
	if err != nil {
		return err
	}
	_, err = f.WriteString("verboo")
	return errors.Join(err, f.Sync(), f.Close(), os.Remove(f.Name()))
}

// checkTrust relies on the notice about trust being the settings' last.
func (d *doctor) checkTrust(s *settings.Settings) {
	notices, found := s.Notices, checkup.Of("trust", "this project asks for none", nil, "")
	if s.Trusted {
		found.Detail = "this project is trusted"
	} else if s.WantsTrust {
		last := len(notices) - 1
		found.Health, found.Detail, found.Remedy = events.Warning, notices[last], `Use "verboo trust --show" to see what it asks for.`
		notices = notices[:last]
	}
	d.Add(checkup.Own, append(checkup.Notices("settings", notices), found)...)
}

// ping comes in as a front end does: over TCP, with a token.
func ping(ctx context.Context, k *kernel.Kernel) error {
	conn, err := wire.Connect(k.Grant("_doctor", bus.FrontEnd))
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = sdk.NewClient(conn).Status(ctx)
	return err
}

func (d *doctor) examinePlugins(ctx context.Context, k *kernel.Kernel, scope events.Scope) {
	plugins := k.Host.Status()
	findings, faults := make([][]events.Finding, len(plugins)), make([]error, len(plugins))
	var asking sync.WaitGroup
	for i, p := range plugins {
		asking.Go(func() { findings[i], faults[i] = k.Host.Diagnose(ctx, p.Manifest.Name, scope) })
	}
	asking.Wait()

	var sound []string
	for i, p := range plugins {
		if faults[i] == nil {
			sound = append(sound, p.Manifest.Name)
		}
	}
	d.note("handshakes", strings.Join(sound, ", "), nil, "")
	for _, p := range d.dropIns.found.Plugins {
		if p.Fault != nil {
			d.Add(p.Name, checkup.Of("handshake", "", p.Fault, fmt.Sprintf(`Run "verboo plugin check %s", or remove the file.`, p.Path)))
		}
	}
	for i, p := range plugins {
		name := p.Manifest.Name
		if faults[i] != nil {
			d.Add(name, checkup.Of("handshake", "", faults[i], fmt.Sprintf(`See "verboo plugin logs %s".`, name)))
		}
		d.Add(name, slices.Concat(checkup.Notices("notice", p.Manifest.Notices), findings[i])...)
	}
}
