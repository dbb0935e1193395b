package flags

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/growthbook/growthbook-golang"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/internal/featureflag"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

type listing struct {
	Flags   []row  `json:"flags"`
	From    string `json:"from,omitempty"`
	Warning string `json:"warning,omitempty"`
}

type row struct {
	Name   string          `json:"name"`
	Value  json.RawMessage `json:"value"`
	Source string          `json:"source"`
	Effect string          `json:"effect,omitempty"`
}

func (p *plugin) list(ctx context.Context, _ *sdk.Host, call events.CommandCall) (events.CommandResult, error) {
	asJSON := slices.Equal(call.Args, []string{"--json"})
	if len(call.Args) > 0 && !asJSON {
		return events.CommandResult{}, events.Errorf(events.CodeInvalid, "usage: flags [--json]")
	}
	l := p.listing(ctx)
	if asJSON {
		return events.CommandResult{Output: string(sdk.JSON(l))}, nil
	}
	return events.CommandResult{Output: l.String()}, nil
}

func (p *plugin) listing(ctx context.Context) (l listing) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, flag := range featureflag.All() {
		l.Flags = append(l.Flags, row{flag.Name, sdk.JSON(flag.Default), "default", flag.Effect})
	}
	s := p.source
	if s == nil {
		return l
	}
	s.refresh(ctx, true)
	l.From, l.Warning = s.name(), s.warning()
	for _, name := range s.names {
		result := s.evaluate(ctx, name)
		if result == nil {
			continue
		}
		i := slices.IndexFunc(l.Flags, func(r row) bool { return r.Name == name })
		if i < 0 {
			i, l.Flags = len(l.Flags), append(l.Flags, row{Name: name})
		}
		l.Flags[i].Value, l.Flags[i].Source = sdk.JSON(result.Value), s.origin(result)
	}
	return l
}

// origin says where a value came from, and whether a rule chose it.
func (s *source) origin(result *growthbook.FeatureResult) string {
	origin := "server"
	if s.fault != nil {
		origin = "last good copy"
	} else if s.File != "" {
		origin = "file"
	}
	switch result.Source {
	case growthbook.ForceResultSource:
		return origin + ", by a rule"
	case growthbook.ExperimentResultSource:
		return origin + ", by an experiment"
	default:
		return origin
	}
}

func (l listing) String() string {
	rows := []string{"FLAG\tVALUE\tSOURCE"}
	for _, r := range l.Flags {
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s", prose.PlainLine(r.Name), r.Value, r.Source))
	}
	table := prose.Table(rows) + "\n"
	switch {
	case l.Warning != "":
		return table + "\n" + l.Warning
	case l.From != "":
		return table + "\nRead from " + l.From
	default:
		return table + "\nNo source is set. Name a file or a GrowthBook server in the setting \"" + settingsKey + "\"."
	}
}
