package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/kernel"
	"github.com/verboo-kernel/verboo/kernel/host"
)

// statuses has this kernel's plugins. Outside a session, one that the project's
// running sessions have started is there once for each of them.
func (a *app) statuses(inSession bool) (all []events.PluginStatus) {
	own := a.dropIns.host.Status()
	if inSession {
		return own
	}
	posted := host.Posted(kernel.LogDir(a.project))
	for _, s := range own {
		if posted[s.Manifest.Name] == nil {
			all = append(all, s)
		}
		for _, live := range posted[s.Manifest.Name] {
			live.Manifest = s.Manifest
			all = append(all, live)
		}
		delete(posted, s.Manifest.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(posted)) { // such as one named by --plugin
		all = append(all, posted[name]...)
	}
	return all
}

func (a *app) listPlugins(inSession bool) string {
	var rows []string
	row := func(cells ...string) { rows = append(rows, strings.Join(cells, "\t")) }
	row("NAME", "KIND", "STATE", "PID", "RESTARTS", "OFFERS")
	found, listed := a.dropIns.found, map[string]bool{}
	for _, s := range a.statuses(inSession) {
		name, kind, pid, notes := s.Manifest.Name, "built-in", "-", offersOf(s.Manifest)
		listed[name] = true
		if !slices.ContainsFunc(a.plugins, func(p plugin) bool { return p.manifest.Name == name && p.version == "" }) {
			kind = "drop-in"
		}
		if s.PID != 0 {
			pid = strconv.Itoa(s.PID)
		}
		if s.Error != "" {
			notes += " (" + clip.Line(s.Error, 300) + ")"
		}
		row(name, kind, string(s.State), pid, strconv.Itoa(s.Restarts), notes)
	}
	for _, p := range a.plugins {
		if !listed[p.manifest.Name] {
			row(p.manifest.Name, "built-in", "switched off", "-", "-", "-")
		}
	}
	for _, f := range found.Off {
		row(f.Name, "drop-in", "switched off", "-", "-", "-")
	}
	for _, p := range found.Plugins {
		if p.Fault != nil {
			row(p.Name, "drop-in", "passed over", "-", "-", "("+clip.Line(p.Fault.Error(), 300)+")")
		}
	}
	return strings.TrimSpace(prose.Table(rows))
}

// offersOf names the first few tools and commands, and counts the rest.
func offersOf(m events.Manifest) string {
	const named = 5
	var offers []string
	for _, t := range m.Tools {
		offers = append(offers, t.Name)
	}
	for _, c := range m.Commands {
		if c.Slash {
			offers = append(offers, "/"+c.Name)
		} else if c.Subcommand {
			offers = append(offers, "verboo "+c.Name)
		}
	}
	if len(offers) > named+1 {
		offers = append(offers[:named], fmt.Sprintf("%d more", len(offers)-named))
	}
	counts := []int{len(m.Contexts), len(m.Guards), len(m.Subscriptions)}
	for i, noun := range []string{"context", "guard", "subscription"} {
		if counts[i] > 0 {
			offers = append(offers, prose.Count(counts[i], noun))
		}
	}
	return cmp.Or(strings.Join(offers, ", "), "-")
}
