package settings

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/internal/userjson"
	"github.com/verboo-kernel/verboo/rules/permission"
)

func (l *loader) permissions(n userjson.Node) error {
	return l.keys(n, schema{
		"allow":                 func(n userjson.Node) error { return l.grants(n, l.rule(&l.Policy.Allow)) },
		"additionalDirectories": func(n userjson.Node) error { return l.grants(n, l.directory) },
		"ask":                   func(n userjson.Node) error { return n.EachItem(l.rule(&l.Policy.Ask)) },
		"deny":                  func(n userjson.Node) error { return n.EachItem(l.rule(&l.Policy.Deny)) },
		"defaultMode":           l.mode,
	})
}

// grants applies a list whose items widen what may be done. Leaving one out is
// safe, so in another tool's file a fault costs only that item, and a notice.
func (l *loader) grants(list userjson.Node, apply func(userjson.Node) error) error {
	var faults []error
	err := list.EachItem(func(item userjson.Node) error {
		if !l.withheld(list.Key) {
			if err := apply(item); err != nil {
				faults = append(faults, err)
			}
		}
		return nil
	})
	if err != nil {
		faults = append(faults, err)
	}
	switch {
	case len(faults) == 0:
	case l.layer.format == ours:
		return faults[0]
	case len(faults) == 1:
		l.notice("%v (skipped)", faults[0])
	default:
		l.notice("%v (skipped, with %d more in that list)", faults[0], len(faults)-1)
	}
	return nil
}

func (l *loader) rule(list *[]events.Rule) func(userjson.Node) error {
	return func(n userjson.Node) error {
		text, err := word(n)
		if err != nil {
			return err
		}
		text = strings.ReplaceAll(text, "\u00A0", " ") // a rule copied from a web page must still match
		if err := permission.CheckRule(text); err != nil {
			return n.Fault(err)
		}
		*list = append(*list, events.Rule{Text: text, Source: n.File, Base: l.layer.base})
		return nil
	}
}

func (l *loader) directory(n userjson.Node) error {
	dir, err := word(n)
	switch {
	case err != nil:
		return err
	case dir == "":
		return n.Fault(errors.New("a folder's name cannot be empty"))
	case dir == "~":
		dir = l.project.UserHome
	}
	dir = pathname.Absolute(l.project.UserHome, l.project.Root, dir)
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	l.Policy.Dirs = append(l.Policy.Dirs, filepath.Clean(dir))
	return nil
}

func (l *loader) mode(n userjson.Node) error {
	name, _ := word(n) // whatever is not a string is an unknown mode
	mode, known := permission.ParseMode(name)
	if !known {
		fault := n.Fault(fmt.Errorf("%s is not default, acceptEdits, plan, sandbox or bypassPermissions", n.Value))
		if l.layer.format == ours {
			return fault
		}
		l.notice("%v (using default)", fault)
	}
	if !permission.Wider(mode, cmp.Or(l.Policy.Mode, events.ModeDefault)) || !l.withheld(n.Key) {
		l.Policy.Mode = mode
	}
	return nil
}

func (l *loader) defaults(n userjson.Node) error {
	defaults, err := l.parseDefaults(n)
	l.Policy.Defaults = append(l.Policy.Defaults, defaults...)
	return err
}

func (l *loader) agents(n userjson.Node) error {
	return n.Each(func(agent userjson.Node) error {
		return l.keys(agent, schema{"permission": func(n userjson.Node) error {
			defaults, err := l.parseDefaults(n)
			if len(defaults) > 0 {
				put(&l.Policy.AgentDefaults, agent.Name, append(l.Policy.AgentDefaults[agent.Name], defaults...))
			}
			return err
		}})
	})
}

// parseDefaults reads one of aru's permission maps. An entry that cannot be read
// may have been meant to deny, so it is an error.
func (l *loader) parseDefaults(n userjson.Node) ([]events.Default, error) {
	defaults, err := permission.ParseDefaults(n.Value)
	if err != nil {
		n.Line = faultLine(n)
		return nil, n.Fault(err)
	}
	return slices.DeleteFunc(defaults, func(d events.Default) bool {
		return d.Decision == events.Allow && l.withheld(`"allow" entries`)
	}), nil
}

// faultLine finds the first entry of a permission map that cannot be read.
func faultLine(n userjson.Node) int {
	line := n.Line
	_ = n.Each(func(entry userjson.Node) error { // an error ends the search
		_, err := permission.ParseDefaults(entry.Value)
		if err != nil {
			line = faultLine(entry)
		}
		return err
	})
	return line
}
