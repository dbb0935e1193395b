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

	"github.com/gofrs/flock"
	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/cmd/verboo/internal/console"
	"github.com/verboo-kernel/verboo/cmd/verboo/internal/node"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/internal/queue"
	"github.com/verboo-kernel/verboo/kernel"
	"github.com/verboo-kernel/verboo/kernel/project"
)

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
	if err := errors.Join(a.tryBoot(ctx, home, o.bootOptions), os.Setenv("GIT_TERMINAL_PROMPT", "0")); err != nil {
		return err
	}
	if o.meter != nil {
		o.meter = &node.SharedMeter{Meter: o.meter}
	}
	var booting sync.Mutex // a boot changes the environment
	n.Boot = func(dir string) (*kernel.Kernel, events.Project, error) {
		booting.Lock()
		defer booting.Unlock()
		return a.bootIn(context.WithoutCancel(ctx), dir, o.bootOptions)
	}
	if n.Store, err = joinHub(ctx, hub, n.Name); err != nil {
		return err
	}
	defer n.Store.Close()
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

// tryBoot finds bad flags and settings at once. A node's own kernels start only
// when a task needs them.
func (a *app) tryBoot(ctx context.Context, dir string, o bootOptions) error {
	o.meter = nil
	k, _, err := a.bootIn(ctx, dir, o)
	if err != nil {
		return err
	}
	return k.Close()
}

// joinHub opens the hub's store for a node, unless another node has its name.
func joinHub(ctx context.Context, hub queue.Hub, name string) (*queue.Store, error) {
	store, err := hub.Dial(ctx,
		nats.ReconnectHandler(func(c *nats.Conn) { console.Say("connected again, to " + c.ConnectedUrl()) }),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				console.Say("the hub was lost: " + err.Error())
			}
		}))
	if err != nil {
		return nil, err
	}
	others, err := store.Nodes()
	if err != nil || slices.ContainsFunc(others, func(other queue.Node) bool { return other.Name == name }) {
		store.Close()
		return nil, cmp.Or(err, fmt.Errorf("the hub already has a node named %s; choose another with --name", name))
	}
	return store, nil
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
