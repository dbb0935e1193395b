package compactor

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/internal/announce"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// The events from which an agent's state is rebuilt.
const (
	notePinned       events.Name = "NotePinned"   // Prompt is the note
	noteUnpinned     events.Name = "NoteUnpinned" // likewise
	compactionFailed events.Name = "CompactionFailed"
	compactionReset  events.Name = "CompactionReset" // the run of failures has ended
)

// maxFailures in a row switch automatic compaction off.
const maxFailures = 3

// An agent is what the plugin knows of one.
type agent struct {
	// work is held while the history is being changed, and guards the next fields.
	work   sync.Mutex
	warned bool
	aged   time.Time // when old results were last cleared
	// unproven is the length of the view that the last automatic compaction left,
	// until the next one shows whether it helped.
	unproven int

	mu     sync.Mutex
	loaded bool
	durable
}

// durable is the part of an agent's state that outlives the process.
type durable struct {
	pins     []string
	failures int
}

func (d *durable) apply(e *events.Event) {
	switch e.Name {
	case notePinned:
		d.pins = append(d.pins, e.Prompt)
	case noteUnpinned:
		d.pins = slices.DeleteFunc(slices.Clone(d.pins), func(pin string) bool { return pin == e.Prompt })
	case compactionFailed:
		d.failures++
	case compactionReset:
		d.failures = 0
	}
}

// A job is the plugin's work on one agent, during one call.
type job struct {
	settings
	*agent
	host  *sdk.Host
	scope events.Scope
}

// begin reads the agent's journal, if this process has not yet.
func (p *plugin) begin(ctx context.Context, host *sdk.Host, scope events.Scope) (*job, error) {
	j := &job{p.settings, p.agents.Of(scope.Ref), host, scope}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.loaded {
		return j, nil
	}
	j.durable = durable{}
	names := []events.Name{notePinned, noteUnpinned, compactionFailed, compactionReset}
	for e, err := range host.Journal(ctx, events.JournalRequest{Ref: scope.Ref, Names: names}) {
		if err != nil {
			return nil, fmt.Errorf("read the journal: %w", err)
		}
		j.apply(e)
	}
	j.loaded = true
	return j, nil
}

func (j *job) state() durable {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.durable
}

func (j *job) record(ctx context.Context, e events.Event) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	e.Scope = j.scope
	if err := announce.Record(ctx, j.host, e); err != nil {
		j.loaded = false // it may have been stored all the same
		return err
	}
	j.apply(&e)
	return nil
}

func (j *job) automatic() bool { return j.Auto && j.state().failures < maxFailures }

// fail counts an automatic compaction that went wrong or did not help.
func (j *job) fail(ctx context.Context, cause string) error {
	text := "Compaction failed: " + cause + "."
	if j.state().failures+1 == maxFailures {
		text += fmt.Sprintf(" After %d failures in a row, auto-compaction is off for this session. A /compact that succeeds switches it on again.", maxFailures)
	}
	return j.record(ctx, events.Event{Name: compactionFailed, Error: cause, Text: text})
}

func (j *job) resetFailures(ctx context.Context) error {
	if j.state().failures == 0 {
		return nil
	}
	return j.record(ctx, events.Event{Name: compactionReset})
}

func (j *job) count(ctx context.Context, kind string, err error) {
	outcome := events.Success
	if err != nil {
		outcome = events.Failed
	}
	labels := map[string]string{"kind": kind, "outcome": string(outcome)}
	_ = j.host.Measure(ctx, events.Measurement{Name: metric, Labels: labels, Value: 1}) // a lost count harms nobody
}
