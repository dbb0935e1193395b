package dropin

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/kernel/host"
)

// A Plugin is a file and what became of asking it.
type Plugin struct {
	File
	Manifest events.Manifest
	// Fault says why the file is passed over.
	Fault error
	// Stamp changes with the file, and with those that it depends on.
	Stamp string

	cache   string // the catalog's folder
	trusted string // the stamp of a project's file when its trust was judged
}

// A Catalog asks files for their manifests, and remembers the answers and the
// failures. A file that is slow to answer is passed over, and gets the rest of
// its time in the background, so that a later start knows better.
type Catalog struct {
	Dir string
	// Host has the LogDir and Sweeper for the files that are run.
	Host host.Options
	// Patient asks every file anew, and waits as long as a plugin may take to start.
	Patient bool

	ctx        context.Context
	cancel     context.CancelFunc
	background sync.WaitGroup
}

// NewCatalog returns a catalog that keeps its records in dir.
func NewCatalog(ctx context.Context, dir string, o host.Options) *Catalog {
	c := &Catalog{Dir: dir, Host: o}
	c.ctx, c.cancel = context.WithCancel(ctx)
	return c
}

// Close ends the files that are still being asked.
func (c *Catalog) Close() {
	c.cancel()
	c.background.Wait()
}

// Declare learns what must be known before settings and flags can be read.
func (c *Catalog) Declare(files []File, setupOf func(events.Manifest) events.Setup) []Plugin {
	plugins := make([]Plugin, len(files))
	var asking sync.WaitGroup
	for i, f := range files {
		plugins[i] = Plugin{File: f, Manifest: events.Manifest{Name: f.Name}, cache: c.Dir}
		setup := setupOf(plugins[i].Manifest)
		setup.Probe = events.ProbeDeclare
		// One declaration serves all projects, but a missing secret may be why it failed.
		c.learn(&asking, &plugins[i], setup, events.Setup{Settings: setup.Settings, Secrets: setup.Secrets})
	}
	asking.Wait()
	return plugins
}

// Configure learns the offers of the plugins for which they depend on the setup.
func (c *Catalog) Configure(plugins []Plugin, setupOf func(events.Manifest) events.Setup) {
	var asking sync.WaitGroup
	for i := range plugins {
		if p := &plugins[i]; p.Fault == nil && p.Manifest.Configures {
			setup := setupOf(p.Manifest)
			setup.Probe = events.ProbeConfigure
			c.learn(&asking, p, setup, setup)
		}
	}
	asking.Wait()
}

var errSlow = fmt.Errorf("it did not start within %v", host.Patience)

// learn fills in p by the time that asking is done. An answer holds for every
// setup with the same key.
func (c *Catalog) learn(asking *sync.WaitGroup, p *Plugin, setup, key events.Setup) {
	data, _ := wire.Marshal(key) // plain data
	id := digest(data)
	known, ok := c.recall(p.File, id)
	if !ok || c.Patient {
		await := c.askInBackground(p.File, setup, id)
		asking.Go(func() { p.adopt(await()) })
		return
	}
	p.adopt(known)
	if known.Fault == errSlow.Error() { // for the next start
		c.askInBackground(p.File, setup, id)
	}
}

// askInBackground remembers a file's answer whenever that comes. await returns
// the answer or, if the catalog's patience ends first, one with the fault errSlow.
func (c *Catalog) askInBackground(f File, setup events.Setup, key string) (await func() answer) {
	slow := answer{Setup: key, Stamps: map[string]string{f.Path: stamp(f.Path)}, Fault: errSlow.Error()}
	answered := make(chan answer, 1)
	var markSlow sync.Once
	c.background.Go(func() {
		a := c.ask(f, setup, key)
		markSlow.Do(func() {}) // so that the mark cannot replace the answer
		if c.ctx.Err() == nil {
			c.remember(f, a)
		}
		answered <- a
		c.prune()
	})
	return func() answer {
		if c.Patient {
			return <-answered
		}
		select {
		case a := <-answered:
			return a
		case <-time.After(host.Patience):
			markSlow.Do(func() { c.remember(f, slow) })
			return slow
		}
	}
}

func (p *Plugin) adopt(a answer) {
	if a.Fault != "" {
		p.Fault = errors.New(a.Fault)
	} else {
		p.Manifest, p.Stamp, p.Fault = a.Manifest, fmt.Sprint(a.Stamps), nil
	}
}

// ask starts the file on a bus of its own, where it can reach no session.
func (c *Catalog) ask(f File, setup events.Setup, key string) answer {
	a := answer{Setup: key, Stamps: map[string]string{f.Path: stamp(f.Path)}}
	t, err := startTrial(c.ctx, f, setup, c.Host)
	if err != nil {
		a.Fault = err.Error()
		return a
	}
	// What it does when asked to stop is no reason to wait.
	t.kill()
	t.Close()
	a.Manifest = t.manifest
	target, _ := filepath.EvalSymlinks(f.Path)
	for _, path := range a.Manifest.Depends {
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(target), path)
		}
		a.Stamps[path] = stamp(path)
	}
	return a
}
