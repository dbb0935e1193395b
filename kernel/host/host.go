// Package host runs plugins. It knows what each offers, starts it on first use,
// restarts it when it dies or hangs, and makes the kernel's calls to it.
package host

import (
	"context"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/kernel/bus"
	"github.com/verboo-kernel/verboo/kernel/mask"
)

// A Source is a plugin that has not been started.
type Source struct {
	Manifest events.Manifest
	Setup    events.Setup
	// Link serves the plugin in this process. Without it, Command is launched.
	Link    func(*nats.Conn, events.Setup) (stop func(), err error)
	Command []string
	// Foreign plugins are ended if they flood the bus.
	Foreign bool
	// LateMark, if set, names the file that says that an offer held up a start.
	LateMark func(offer string) (path string)
	// Verify, if set, must agree to each launch.
	Verify func() error
}

// Options are what a Host needs from its kernel.
type Options struct {
	Bus  *bus.Bus
	Conn *nats.Conn
	Mask *mask.Mask
	// LogDir gets a file for each plugin process that prints something.
	LogDir string
	// Sweeper is a command that passes its further arguments to [Sweep].
	Sweeper []string
	// Notice tells the user something; Changed, of a plugin's new state; and
	// Offered is called with each manifest that takes effect.
	Notice  func(text string)
	Changed func(events.PluginStatus)
	Offered func(events.Manifest)
}

// A Host is safe for concurrent use.
type Host struct {
	Options
	ctx        context.Context
	cancel     context.CancelFunc
	background sync.WaitGroup
	warden     warden
	offers     atomic.Pointer[Offers]
	alone      bool // it owns its bus, and gives a plugin one chance

	mu      sync.Mutex
	plugins []*plugin
}

// New returns a host with no plugins.
func New(o Options) *Host {
	h := &Host{Options: o, warden: warden{sweeper: o.Sweeper}}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	h.offers.Store(&Offers{})
	return h
}

// Add makes plugins' offers known. Each takes the place of any of its name.
func (h *Host) Add(sources ...Source) {
	var added []*plugin
	for _, s := range sources {
		h.Remove(s.Manifest.Name)
		p := newPlugin(h, s)
		h.Mask.Add(slices.Collect(maps.Values(s.Setup.Secrets))...)
		h.mu.Lock()
		h.plugins = append(h.plugins, p)
		h.mu.Unlock()
		h.adopt(p, s.Manifest)
		added = append(added, p)
	}
	h.index()
	for _, p := range added {
		p.startIfEager()
	}
}

// Start starts a plugin that was added, unless it is running. alive ends with
// that run, and its cause says why; kill ends the run at once.
func (h *Host) Start(ctx context.Context, name string) (alive context.Context, kill func(), err error) {
	running, err := h.find(name).instance(ctx)
	if err != nil {
		return nil, nil, err
	}
	return running.alive, func() { running.kill(errStopped) }, nil
}

// Remove withdraws a plugin's offers, and waits for it to stop.
func (h *Host) Remove(name string) {
	if p := h.find(name); p != nil {
		h.mu.Lock()
		h.plugins = slices.DeleteFunc(slices.Clone(h.plugins), func(q *plugin) bool { return q == p })
		h.mu.Unlock()
		h.index()
		p.close() // or it could take a call that is meant for its successor
	}
}

// Offer replaces a plugin's manifest.
func (h *Host) Offer(name string, m events.Manifest) error {
	p := h.find(name)
	if p == nil {
		return events.Errorf(events.CodeNotFound, "%s is not a plugin", name)
	}
	m.Name = name
	if err := Check(m); err != nil {
		return err
	}
	h.adopt(p, m)
	h.index()
	return nil
}

func (h *Host) adopt(p *plugin, m events.Manifest) {
	p.manifest.Store(&m)
	for _, variable := range m.Masks {
		h.Mask.Add(os.Getenv(variable))
	}
	for _, notice := range m.Notices {
		h.Notice(notice)
	}
	h.Offered(m)
}

func (h *Host) index() {
	h.mu.Lock()
	offers, clashes := index(h.plugins)
	h.offers.Store(offers)
	h.mu.Unlock()
	for _, clash := range clashes {
		h.Notice(clash)
	}
}

// Offers returns what the plugins offer now. It is the same value until a
// manifest changes.
func (h *Host) Offers() *Offers { return h.offers.Load() }

// Status describes each plugin.
func (h *Host) Status() []events.PluginStatus {
	var all []events.PluginStatus
	for _, p := range h.all() {
		all = append(all, p.status())
	}
	return all
}

// Close stops every plugin, and whatever they left running.
func (h *Host) Close() {
	h.cancel()
	h.background.Wait()
	for _, p := range h.all() {
		p.posting.takeDown()
	}
	h.warden.close()
	if h.alone {
		h.Conn.Close()
		h.Bus.Close()
	}
}

func (h *Host) all() []*plugin {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.plugins
}

// WhileUp returns a context that also ends with the current run of the plugin of
// that name, if there is one.
func (h *Host) WhileUp(ctx context.Context, name string) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	p := h.find(name)
	if p == nil {
		return ctx, cancel
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running == nil {
		return ctx, cancel
	}
	stop := context.AfterFunc(p.running.alive, cancel)
	return ctx, func() { stop(); cancel() }
}

func (h *Host) find(name string) *plugin {
	for _, p := range h.all() {
		if p.name == name {
			return p
		}
	}
	return nil
}
