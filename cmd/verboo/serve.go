package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/verboo-kernel/verboo/cmd/verboo/internal/console"
	"github.com/verboo-kernel/verboo/cmd/verboo/internal/node"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/internal/queue"
	"github.com/verboo-kernel/verboo/kernel"
)

type serveOptions struct {
	bootOptions
	concurrency, maxTurns int
	timeout, lease        time.Duration
	name                  string
	repos                 []string
}

func (a *app) serveCommand() *cobra.Command {
	o := &serveOptions{}
	c := &cobra.Command{
		Use:   "serve",
		Short: "Run the tasks of a durable queue",
		Long: `Run the tasks that "verboo task submit" queues in this project or, with --hub, those
of the listed repositories. The flags of "verboo run" apply to every task.

SIGTERM or Ctrl+C lets the running tasks finish. A second one leaves them for the next start.`,
		Example: `  verboo serve --concurrency 4 --permission-mode acceptEdits --allowedTools 'Bash(go test *)'
  verboo serve --hub tls://nats.example.com --hub-creds node.creds --repo git@example.com:acme/app.git`,
		Args: exactly(0),
		RunE: func(c *cobra.Command, _ []string) error { return a.serve(c, o) },
	}
	f := c.Flags()
	f.SortFlags = false
	f.IntVar(&o.concurrency, "concurrency", 1, "how many tasks run at once")
	f.StringArrayVar(&o.repos, "repo", nil, "with --hub: take the tasks of the git remote at this `url`")
	f.StringVar(&o.name, "name", "", "with --hub: this node's name (default: the host's)")
	f.DurationVar(&o.lease, "lease", queue.DefaultLease, "with --hub: how long a node may be silent before its tasks go to others")
	limitFlags(c, &o.maxTurns, &o.timeout)
	a.bootFlags(c, &o.bootOptions)
	addMetrics(c, &o.bootOptions)
	return c
}

func (a *app) serve(c *cobra.Command, o *serveOptions) error {
	_, onHub := o.flags["hub"]
	switch {
	case a.projectErr != nil:
		return a.projectErr
	case o.concurrency < 1:
		return usage("--concurrency must be at least 1")
	case o.maxTurns < 0:
		return usage("--max-turns cannot be negative")
	case o.lease < time.Second:
		return usage("--lease must be at least 1s")
	case onHub && len(o.repos) == 0:
		return usage("--hub needs a --repo for each repository that this node may work on")
	case !onHub && slices.ContainsFunc([]string{"repo", "name", "lease"}, c.Flags().Changed):
		return usage("--repo, --name and --lease need --hub")
	}
	n := &node.Node{
		Name: queue.Local, Version: version(), Concurrency: o.concurrency, Lease: o.lease,
		Session: events.OpenRequest{Model: o.model, MaxTurns: o.maxTurns, TimeoutMs: o.timeout.Milliseconds(), Options: o.flags},
		Log:     console.Say,
	}
	if onHub {
		return a.serveHub(c.Context(), n, o)
	}
	return a.serveProject(c.Context(), n, o)
}

// bootNode refuses a kernel that has no model, which would fail the whole queue.
func (a *app) bootNode(o bootOptions) (*kernel.Kernel, events.Project, error) {
	k, err := a.boot(o)
	if err != nil {
		return nil, a.project, err
	}
	if _, err := k.Models.Resolve(o.model); err != nil {
		return nil, a.project, cmp.Or(err, k.Close())
	}
	return k, a.project, nil
}

func (a *app) serveProject(ctx context.Context, n *node.Node, o *serveOptions) (err error) {
	dir := queue.DirOf(a.project)
	server, err := dir.Serve(ctx)
	if err != nil {
		return err
	}
	defer server.Close()
	n.Store, n.Boot = server.Store, func(string) (*kernel.Kernel, events.Project, error) {
		k, p, err := a.bootNode(o.bootOptions)
		if err == nil {
			k.Mask.Add(server.Address.AdminToken, server.Address.SubmitToken, server.Address.ReadToken)
		}
		return k, p, err
	}
	defer func() { err = errors.Join(err, n.Close()) }()
	if err := n.AddProject(a.project.Cwd); err != nil {
		return err
	}
	return n.Serve(ctx, func() {
		n.Log(fmt.Sprintf("serving %s, %s at a time\nverboo: NATS clients: %s, with a token from %s",
			a.project.Cwd, prose.Count(o.concurrency, "task"), server.Address.URL, dir.AddressFile()))
	})
}
