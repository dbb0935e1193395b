package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/verboo-kernel/verboo/cmd/verboo/internal/console"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/internal/queue"
)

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
			return console.PrintJSON(nodes)
		case len(nodes) == 0:
			console.Say("no node is running")
			return nil
		}
		rows := []string{"NAME\tLOAD\tUP\tVERSION\tQUEUES"}
		for _, n := range nodes {
			rows = append(rows, nodeRow(n))
		}
		console.Print(prose.Table(rows))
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
