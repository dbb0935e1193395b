package search

import (
	"sync"

	"github.com/verboo-kernel/verboo/plugins/internal/parallel"
)

// A crew does tasks in parallel, of which each may add more.
type crew struct {
	mu      sync.Mutex
	changed sync.Cond
	waiting []task
	undone  int // waiting or begun
}

// A task may use the memory of the worker that does it.
type task func(*scratch)

// A scratch is what a worker reuses from one task to the next.
type scratch struct {
	listing [16 << 10]byte
	source  source
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// run returns when first, and all that follows from it, is done.
func (c *crew) run(first task) {
	c.changed.L = &c.mu
	c.add(first)
	var workers sync.WaitGroup
	for range parallel.Workers() {
		workers.Go(c.work)
	}
	workers.Wait()
}

func (c *crew) add(t task) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting = append(c.waiting, t)
	c.undone++
	c.changed.Signal()
}

func (c *crew) work() {
	own := scratches.Get().(*scratch)
	defer scratches.Put(own)
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.undone > 0 {
		last := len(c.waiting) - 1
		if last < 0 {
			c.changed.Wait()
			continue
		}
		next := c.waiting[last]
		c.waiting = c.waiting[:last]
		c.mu.Unlock()
		next(own)
		c.mu.Lock()
		c.undone--
	}
	c.changed.Broadcast()
}
