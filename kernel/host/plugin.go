package host

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/kernel/bus"
)

const (
	// A plugin is given up on after so many crashes in a row, and gets another
	// chance after a rest. One that stayed up for a while starts with a clean slate.
	crashLimit   = 5
	firstBackOff = 50 * time.Millisecond
	restPeriod   = 10 * time.Minute
	stableAfter  = time.Minute
)

var errStopped = errors.New("it was stopped")

// A plugin outlives the instances that serve it.
type plugin struct {
	host     *Host
	name     string
	source   Source
	manifest atomic.Pointer[events.Manifest]
	ctx      context.Context
	cancel   context.CancelFunc
	queue    queue
	posting  posting
	calls    atomic.Int64 // since its messages were last counted
	runs     sync.WaitGroup

	mu       sync.Mutex
	running  *instance
	starting chan struct{} // closed when the start under way has ended
	crashes  int           // in a row
	restarts int
	started  time.Time
	crashed  time.Time
	err      error // why it last ended
}

// An instance is one run of a plugin.
type instance struct {
	alive context.Context // its cause says why the run ended
	end   context.CancelCauseFunc
	pid   int
	// stop ends the run in good order and waits; kill ends it at once. watch
	// checks that the plugin is not frozen, until its result is called.
	stop  func()
	kill  func(cause error)
	watch func() (done func())
}

func newPlugin(h *Host, s Source) *plugin {
	p := &plugin{host: h, name: s.Manifest.Name, source: s}
	p.ctx, p.cancel = context.WithCancel(h.ctx)
	return p
}

// instance returns the plugin's current run, starting one if there is none.
func (p *plugin) instance(ctx context.Context) (*instance, error) {
	for {
		p.mu.Lock()
		running, starting, err := p.running, p.starting, p.unavailable()
		if running == nil && starting == nil && err == nil {
			starting = make(chan struct{})
			p.starting = starting
			pause := p.backOff()
			p.runs.Add(1)
			p.host.background.Go(func() { defer p.runs.Done(); p.start(pause) })
		}
		p.mu.Unlock()
		switch {
		case running != nil && running.alive.Err() == nil:
			return running, nil
		case running != nil:
			p.ended(running)
			continue
		case err != nil:
			return nil, err
		}
		select {
		case <-starting:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (p *plugin) close() {
	p.mu.Lock()
	p.cancel()
	p.mu.Unlock()
	p.runs.Wait()
	p.posting.takeDown()
}

func (p *plugin) unavailable() error {
	switch {
	case p.host.alone && p.err != nil:
		return p.err
	case p.ctx.Err() != nil:
		return events.Errorf(events.CodeUnavailable, "plugin %s was stopped", p.name)
	case p.crashes >= crashLimit && time.Since(p.crashed) < restPeriod:
		return events.Errorf(events.CodeUnavailable, "plugin %s is off, since it keeps failing: %v", p.name, p.err)
	}
	return nil
}

func (p *plugin) backOff() time.Duration {
	if p.crashes == 0 {
		return 0
	}
	return time.Until(p.crashed.Add(firstBackOff << min(p.crashes-1, crashLimit)))
}

// start runs one instance from its launch to its end.
func (p *plugin) start(pause time.Duration) {
	select {
	case <-time.After(pause):
	case <-p.ctx.Done():
	}
	setup := p.source.Setup
	setup.Bus = p.host.Bus.Grant(p.name, bus.Plugin)
	p.host.Mask.Add(setup.Bus.Token)
	launch := p.launch
	if p.source.Link != nil {
		launch = p.link
	}
	running, err := launch(setup)
	if err != nil {
		running = &instance{stop: func() {}}
		running.alive, running.end = context.WithCancelCause(context.Background())
		running.end(fmt.Errorf("it did not start: %w", err))
	}
	p.mu.Lock()
	if p.err != nil {
		p.restarts++
	}
	starting := p.starting
	p.running, p.starting, p.started = running, nil, time.Now()
	p.mu.Unlock()
	close(starting)
	if err == nil {
		p.changed()
		if p.source.Foreign && !p.host.alone {
			p.host.background.Go(func() { p.guardAgainstFlood(running) })
		}
	}

	select {
	case <-running.alive.Done():
	case <-p.ctx.Done():
		running.end(errStopped)
	}
	p.ended(running)
	running.stop()
}

// ended counts the end of a run, once.
func (p *plugin) ended(running *instance) {
	p.mu.Lock()
	if p.running != running {
		p.mu.Unlock()
		return
	}
	if time.Since(p.started) > stableAfter {
		p.crashes = 0
	}
	p.running, p.crashed, p.err = nil, time.Now(), context.Cause(running.alive)
	p.crashes++
	// Trying these again would only cost as much again.
	if errors.Is(p.err, errFlood) || errors.Is(p.err, errStuck) || p.source.Foreign && errors.Is(p.err, context.DeadlineExceeded) {
		p.crashes = crashLimit
	}
	p.mu.Unlock()
	if p.ctx.Err() == nil {
		p.changed()
		p.startIfEager()
	}
}

// giveUp ends the current run, if there is one.
func (p *plugin) giveUp(cause error) {
	p.mu.Lock()
	running := p.running
	p.mu.Unlock()
	if running != nil && running.alive.Err() == nil {
		running.kill(cause)
		p.ended(running)
	}
}

func (p *plugin) startIfEager() {
	if p.manifest.Load().Eager {
		p.host.background.Go(func() { _, _ = p.instance(p.ctx) }) // a failure is reported as a change of state
	}
}

func (p *plugin) link(setup events.Setup) (*instance, error) {
	conn, err := p.host.Bus.Connect(setup.Bus)
	if err != nil {
		return nil, err
	}
	stop, err := p.source.Link(conn, setup)
	if err != nil {
		conn.Close()
		return nil, err
	}
	running := &instance{stop: func() { stop(); conn.Close() }, watch: func() func() { return func() {} }}
	running.alive, running.end = context.WithCancelCause(context.Background())
	running.kill = running.end
	return running, nil
}

func (p *plugin) isUp() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.running != nil || p.starting != nil
}

func (p *plugin) status() events.PluginStatus {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := events.PluginStatus{
		Manifest: *p.manifest.Load(), State: events.PluginIdle, Linked: p.source.Link != nil,
		Restarts: p.restarts, Dropped: int(p.queue.dropped.Load()),
	}
	switch {
	case p.running != nil:
		s.State, s.PID = events.PluginRunning, p.running.pid
	case p.crashes >= crashLimit:
		s.State, s.Error = events.PluginFailed, p.err.Error()
	case p.crashes > 0:
		s.State, s.Error = events.PluginCrashed, p.err.Error()
	}
	return s
}
