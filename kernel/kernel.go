// Package kernel joins the bus, the plugin host, the gate and the sessions, and
// answers the requests of plugins and front ends. It knows no feature.
package kernel

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/kernel/agent"
	"github.com/verboo-kernel/verboo/kernel/bus"
	"github.com/verboo-kernel/verboo/kernel/gate"
	"github.com/verboo-kernel/verboo/kernel/host"
	"github.com/verboo-kernel/verboo/kernel/journal"
	"github.com/verboo-kernel/verboo/kernel/mask"
	"github.com/verboo-kernel/verboo/kernel/model"
)

const (
	// closeLimit bounds the wait for stopped tasks and their subscribers.
	closeLimit = 20 * time.Second
	drainLimit = 2 * time.Second
)

// Options are what a kernel is made of.
type Options struct {
	Project events.Project
	Policy  events.Policy
	Plugins []host.Source
	Models  model.Catalog
	// Secrets are masked in all that is stored or published.
	Secrets []string
	// Notices are what the user has yet to be told.
	Notices []string
	// Sweeper is a command that passes its further arguments to [host.Sweep].
	Sweeper []string
	// KeepSessions is how long an unused session is kept; zero is for ever.
	KeepSessions time.Duration
	Meter        Meter // may be nil
}

// A Meter turns events and measurements into metrics.
type Meter interface {
	Observe(*events.Event)
	Declare(plugin string, metrics []events.Metric) error
	Measure(plugin string, m events.Measurement) error
	Watch(plugins func() []events.PluginStatus, dropped func() int64)
}

// A Kernel serves any number of sessions in one project.
type Kernel struct {
	agent.Runtime
	project     events.Project
	meter       Meter
	keep        time.Duration
	stopServing func()

	mu       sync.Mutex
	sessions map[string]*agent.Session
	notices  []string
}

// LogDir is where a project's plugins' logs are.
func LogDir(p events.Project) string { return filepath.Join(p.StateDir, "logs") }

// Start boots a kernel. It starts only the plugins that are eager.
func Start(o Options) (_ *Kernel, err error) {
	k := &Kernel{project: o.Project, meter: o.Meter, keep: o.KeepSessions, sessions: map[string]*agent.Session{}, notices: o.Notices}
	k.Runtime = agent.Runtime{
		Store: journal.StoreOf(o.Project), Models: model.NewClient(o.Models), Mask: &mask.Mask{},
		Observe: func(*events.Event) {}, Notice: k.notice,
	}
	k.Mask.Add(o.Secrets...)
	var protected []string
	for _, p := range o.Plugins {
		protected = append(protected, p.Manifest.TrustFiles...)
	}
	if k.Gate, err = gate.New(o.Policy, o.Project, protected); err != nil {
		return nil, events.Errorf(events.CodeInvalid, "%v", err)
	}
	if k.Bus, err = bus.Start("127.0.0.1", 0); err != nil {
		return nil, err
	}
	if k.Conn, err = k.Bus.Connect(k.Grant("_kernel", bus.Kernel)); err == nil {
		k.Host = host.New(host.Options{
			Bus: k.Bus, Conn: k.Conn, Mask: k.Mask, LogDir: LogDir(o.Project), Sweeper: o.Sweeper,
			Notice: k.notice, Changed: k.pluginChanged, Offered: k.declare,
		})
		k.stopServing, err = wire.Serve(context.Background(), k.Conn, events.KernelSubject("*"), k.requests())
	}
	if err != nil {
		k.Bus.Close()
		return nil, err
	}
	if k.meter != nil {
		k.Observe = k.meter.Observe
		k.meter.Watch(k.Host.Status, k.Bus.SlowConsumers)
	}
	k.Host.Add(o.Plugins...)
	return k, nil
}

// Grant admits a client that is no plugin. Its name must start with "_".
func (k *Kernel) Grant(name string, role bus.Role) events.Credentials {
	credentials := k.Bus.Grant(name, role)
	k.Mask.Add(credentials.Token)
	return credentials
}

// FrontEnd connects a front end in this process.
func (k *Kernel) FrontEnd(name string) (*nats.Conn, error) {
	return k.Bus.Connect(k.Grant(name, bus.FrontEnd))
}

// Close cancels what still runs, closes the sessions and stops the plugins.
func (k *Kernel) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeLimit)
	defer cancel()
	k.mu.Lock()
	open := slices.Collect(maps.Keys(k.sessions))
	k.mu.Unlock()

	failures := make([]error, len(open))
	var closing sync.WaitGroup
	for i, id := range open {
		closing.Go(func() {
			if s, err := k.session(id); err == nil {
				_, _ = s.Main().Stop(ctx, events.StopRequest{Reason: "verboo was closed"}) // closing reports what hangs
				_, failures[i] = k.closeSession(ctx, events.Ref{SessionID: id})
			}
		})
	}
	closing.Wait()
	k.Host.Drain(drainLimit)
	k.Host.Close()
	k.stopServing()
	_ = k.Conn.FlushTimeout(time.Second) // subscribers get the last events if they can
	k.Conn.Close()
	k.Bus.Close()
	return errors.Join(failures...)
}

func (k *Kernel) declare(m events.Manifest) {
	if k.meter == nil {
		return
	}
	if err := k.meter.Declare(m.Name, m.Metrics); err != nil {
		k.notice(err.Error()) // which names the plugin
	}
}

// Subcommand runs one of a plugin's, with no session.
func (k *Kernel) Subcommand(ctx context.Context, call events.CommandCall) (events.CommandResult, error) {
	call.Cwd = cmp.Or(call.Cwd, k.project.Cwd)
	result, err := k.Host.Offers().Run(ctx, call)
	result.Output = k.Mask.Text(result.Output)
	return result, err
}
