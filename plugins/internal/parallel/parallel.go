// Package parallel spreads many small, independent jobs over the processors.
package parallel

import (
	"runtime"
	"sync"
)

// Map returns the result of do for each item, in the items' order.
func Map[Item, Result any](items []Item, do func(Item) Result) []Result {
	results := make([]Result, len(items))
	workers := min(runtime.GOMAXPROCS(0), len(items))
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
