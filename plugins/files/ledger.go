package files

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const markVersion = 1

// A mark is what an agent knows of a file. It is a result's Data, so the journal
// holds all that is needed to rebuild a ledger.
type mark struct {
	Version int    `json:"version"`
	Path    string `json:"path"`
	// Sum identifies the content that the agent has seen. It is empty after an
	// edit to a file that was never read.
	Sum string `json:"sha256,omitempty"`
	// Line is where the latest Read started.
	Line  int  `json:"line,omitempty"`
	Image bool `json:"image,omitempty"`

	order int
}

// A markKey has a reader because what another plugin reads on an agent's behalf
// is not thereby known to the model, whose reader is "".
type markKey struct{ reader, path string }

func keyOf(call *sdk.Call, path string) markKey {
	if call.Plugin == pluginName {
		return markKey{path: path}
	}
	return markKey{call.Plugin, path}
}

// A ledger holds one agent's marks.
type ledger struct {
	mu       sync.Mutex
	marks    map[markKey]mark
	clock    int
	restored bool
}

// note stores m as the most recent mark, and returns result with it.
func (l *ledger) note(call *sdk.Call, m mark, result events.ToolResult) events.ToolResult {
	l.mu.Lock()
	defer l.mu.Unlock()
	m.Version = markVersion
	l.put(keyOf(call, m.Path), m)
	result.Data = sdk.JSON(m)
	return result
}

func (l *ledger) put(key markKey, m mark) {
	if l.marks == nil {
		l.marks = map[markKey]mark{}
	}
	l.clock++
	m.order = l.clock
	l.marks[key] = m
}

// lookup returns the mark of path, which is zero for a file that the agent does not know.
func (l *ledger) lookup(ctx context.Context, call *sdk.Call, path string) (mark, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := keyOf(call, path)
	if m, ok := l.marks[key]; ok {
		return m, nil
	}
	err := l.restore(ctx, call.Host, call.Ref)
	return l.marks[key], err
}

// recent returns the model's marks of text files, newest first.
func (l *ledger) recent(ctx context.Context, host *sdk.Host, agent events.Ref) ([]mark, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.restore(ctx, host, agent)
	var marks []mark
	for key, m := range l.marks {
		if key.reader == "" && !m.Image {
			marks = append(marks, m)
		}
	}
	slices.SortFunc(marks, func(a, b mark) int { return cmp.Compare(b.order, a.order) })
	return marks, err
}

// restore adds, once, the marks that only the journal has, as older than the rest.
func (l *ledger) restore(ctx context.Context, host *sdk.Host, agent events.Ref) error {
	if l.restored {
		return nil
	}
	request := events.JournalRequest{Ref: agent, Names: []events.Name{events.PostToolUse}, Filter: `tool_name in ["Read", "Write", "Edit"]`}
	past := ledger{marks: map[markKey]mark{}}
	for e, err := range host.Journal(ctx, request) {
		if err != nil {
			return fmt.Errorf("look up which files were read: %w", err)
		}
		var m mark
		if wire.Unmarshal(e.Data, &m) == nil && m.Version == markVersion {
			past.put(markKey{path: m.Path}, m)
		}
	}
	for key, m := range past.marks {
		m.order -= past.clock
		past.marks[key] = m
	}
	maps.Copy(past.marks, l.marks)
	l.marks, l.restored = past.marks, true
	return nil
}
