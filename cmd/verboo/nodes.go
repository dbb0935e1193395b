package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/verboo-kernel/verboo/cmd/verboo/internal/headless"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/internal/queue"
)

// hubFlags adds the flags that name a hub to a command and those below it, and
// returns the values of those that are given.
func hubFlags(c *cobra.Command) map[string]string {
	given := map[string]string{}
	for _, flag := range queue.HubFlags() {
		c.PersistentFlags().Func(flag.Name, flag.Usage, func(value string) error { given[flag.Name] = value; return nil })
	}
	return given
}

func (a *app) hub(flags map[string]string) (queue.Hub, error) {
	s, err := a.settings(false)
	if err != nil {
		return queue.Hub{}, err
	}
	claim := events.Manifest{Settings: []events.SettingKey{{Key: queue.HubKey, NeedsTrust: true}}}
	return queue.HubOf(events.Setup{Project: a.project, Settings: s.For(claim), Flags: flags})
}

// dial connects to the hub if --hub is given, and else to the project's server.
func (a *app) dial(ctx context.Context, flags map[string]string) (*queue.Store, error) {
	switch _, onHub := flags["hub"]; {
	case a.lost != nil:
		return nil, a.lost
	case !onHub && len(flags) > 0:
		return nil, usage("a hub's credentials need --hub")
	case !onHub:
		return queue.DirOf(a.project).Dial(ctx)
	}
	hub, err := a.hub(flags)
	if err != nil {
		return nil, err
	}
	return hub.Dial(ctx)
}

func (a *app) nodesCommand() *cobra.Command {
	c := &cobra.Command{Use: "nodes", Short: "List the nodes of a hub, or this project's server, and their load", Args: exactly(0)}
	asJSON, hub := c.Flags().Bool("json", false, "print JSON"), hubFlags(c)
	c.RunE = func(c *cobra.Command, _ []string) error {
		store, err := a.dial(c.Context(), hub)
		if err != nil {
			return err
		}
		defer store.Close()
		nodes, err := store.Nodes()
		switch {
		case err != nil:
			return err
		case *asJSON:
			return headless.PrintJSON(os.Stdout, nodes)
		case len(nodes) == 0:
			headless.Say(os.Stderr, "no node is running")
			return nil
		}
		rows := []string{"NAME\tLOAD\tUP\tVERSION\tQUEUES"}
		for _, n := range nodes {
			rows = append(rows, nodeRow(n))
		}
		headless.Print(os.Stdout, prose.Table(rows))
		return nil
	}
	return c
}

func nodeRow(n queue.Node) string {
	load := fmt.Sprintf("%d/%d", n.Running, n.Concurrency)
	if n.Draining {
		load += ", draining"
	}
	queues := slices.Sorted(slices.Values(n.Queues))
	for i, name := range queues {
		if slices.Contains(n.Warm, name) {
			queues[i] += " (warm)"
		}
	}
	return strings.Join([]string{n.Name, load, time.Since(n.Started).Round(time.Second).String(), n.Version, strings.Join(queues, ", ")}, "\t")
}
