package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/verboo-kernel/verboo/cmd/verboo/internal/headless"
	"github.com/verboo-kernel/verboo/cmd/verboo/internal/node"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/internal/queue"
	"github.com/verboo-kernel/verboo/kernel"
	"github.com/verboo-kernel/verboo/kernel/project"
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
	case a.lost != nil:
		return a.lost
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
		Log:     func(text string) { headless.Say(os.Stderr, text) },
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

func (a *app) serveHub(ctx context.Context, n *node.Node, o *serveOptions) (err error) {
	hub, err := a.hub(o.flags)
	if err != nil {
		return err
	}
	if n.Name, err = nodeName(o.name); err != nil {
		return err
	}
	home := filepath.Join(a.project.Home, "nodes", n.Name)
	if err := os.MkdirAll(home, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(home, "lock"))
	defer lock.Close()
	if free, err := lock.TryLock(); !free {
		return cmp.Or(err, fmt.Errorf("the node %s is already running on this machine; --name starts another", n.Name))
	}
	// Kernels start when a task needs them, so a trial finds bad flags and settings now.
	trial := o.bootOptions
	trial.meter = nil
	k, _, err := a.bootIn(ctx, home, trial)
	if err != nil {
		return err
	}
	if err := errors.Join(k.Close(), os.Setenv("GIT_TERMINAL_PROMPT", "0")); err != nil {
		return err
	}
	if o.meter != nil {
		o.meter = &node.SharedMeter{Meter: o.meter}
	}
	var booting sync.Mutex
	n.Boot = func(dir string) (*kernel.Kernel, events.Project, error) {
		booting.Lock()
		defer booting.Unlock()
		return a.bootIn(context.WithoutCancel(ctx), dir, o.bootOptions)
	}
	n.Store, err = hub.Dial(ctx, nats.ReconnectHandler(func(c *nats.Conn) { n.Log("connected again, to " + c.ConnectedUrl()) }),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				n.Log("the hub was lost: " + err.Error())
			}
		}))
	if err != nil {
		return err
	}
	defer n.Store.Close()
	if others, err := n.Store.Nodes(); err != nil || slices.ContainsFunc(others, func(other queue.Node) bool { return other.Name == n.Name }) {
		return cmp.Or(err, fmt.Errorf("the hub already has a node named %s; choose another with --name", n.Name))
	}
	defer func() { err = errors.Join(err, n.Close()) }()
	var queues []string
	for _, repo := range o.repos {
		repo = a.remoteOf(repo)
		queues = append(queues, queue.NameOf(repo))
		n.AddRepository(repo, filepath.Join(home, queue.NameOf(repo)))
	}
	return n.Serve(ctx, func() {
		n.Log(fmt.Sprintf("serving %s as %s, %s at a time", strings.Join(queues, ", "), n.Name, prose.Count(o.concurrency, "task")))
	})
}

// remoteOf makes a remote that is a folder absolute, as git does for a clone's origin.
func (a *app) remoteOf(repo string) string {
	if _, err := os.Stat(repo); err == nil && !filepath.IsAbs(repo) {
		return filepath.Join(a.project.Cwd, repo)
	}
	return repo
}

func nodeName(given string) (string, error) {
	host, _ := os.Hostname() // the check below refuses an empty one
	host, _, _ = strings.Cut(host, ".")
	if name := cmp.Or(given, host); events.IsName(name) {
		return name, nil
	}
	return "", usage("a node's name is up to 64 letters, digits, - and _, not %q: set it with --name", cmp.Or(given, host))
}

// bootIn starts a kernel as if verboo had been started in another folder.
func (a *app) bootIn(ctx context.Context, dir string, o bootOptions) (*kernel.Kernel, events.Project, error) {
	p, err := project.Find(dir, os.Getenv)
	if err != nil {
		return nil, p, err
	}
	other := &app{project: p, self: a.self}
	other.builtIns = other.newBuiltIns()
	other.findDropIns(ctx, os.Args[1:])
	defer other.dropIns.catalog.Close()
	return other.bootNode(o)
}
