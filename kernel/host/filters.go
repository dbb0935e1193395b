package host

import (
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/rules/filter"
)

// maxFilters bounds the cache, since some filters name one task and are soon stale.
const maxFilters = 512

// filters holds the filters that were needed, by their source. Compiling on first
// use keeps those of idle plugins out of the start-up.
var filters = struct {
	sync.Mutex
	bySource map[string]*filter.Filter
}{bySource: map[string]*filter.Filter{}}

func compiled(source string) (*filter.Filter, error) {
	filters.Lock()
	defer filters.Unlock()
	if f, ok := filters.bySource[source]; ok {
		return f, nil
	}
	f, err := filter.Compile(source)
	if len(filters.bySource) == maxFilters {
		clear(filters.bySource)
	}
	if err == nil {
		filters.bySource[source] = f
	}
	return f, err
}

// Matches errs towards yes: a filter that fails must not switch a guard off.
func Matches(source string, e *events.Event) bool {
	f, err := compiled(source)
	if err != nil {
		return true
	}
	matched, err := f.Holds(e)
	return matched || err != nil
}
