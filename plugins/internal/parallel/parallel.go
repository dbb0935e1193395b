// Package parallel spreads many small, independent jobs over the processors.
package parallel

import (
	"runtime"
	"sync"
)

// Workers is how many jobs run at once. Each may hold a file or a process, so a
// large machine does not get one for every processor.
func Workers() int { return min(runtime.GOMAXPROCS(0), 8) }

// Map returns the result of do for each item, in the items' order.
func Map[Item, Result any](items []Item, do func(Item) Result) []Result {
	results := make([]Result, len(items))
	workers := min(Workers(), len(items))
	var running sync.WaitGroup
	for first := range workers {
		running.Go(func() {
			for i := first; i < len(items); i += workers {
				results[i] = do(items[i])
			}
		})
	}
	running.Wait()
	return results
}
