package budget

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	warnAt = 3
	stopAt = 8
)

// failures are the calls that failed in an agent's current task.
type failures struct {
	mu    sync.Mutex
	task  string
	calls map[[sha256.Size]byte]streak
	// changed is when a call last succeeded that may have written, as far as the
	// journal has been read. A test that fails again after an edit is no loop.
	changed time.Time
	cursor  int64
}

type streak struct {
	count int
	last  time.Time
}

func (p *plugin) countFailure(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	if e.Plugin != "" || e.IsInterrupt {
		return events.Verdict{}, nil
	}
	count, err := p.failures.Of(e.Ref).add(ctx, host, e)
	switch {
	case err != nil || count < warnAt:
		return events.Verdict{}, err
	case count < stopAt:
		return events.Verdict{Context: fmt.Sprintf("This same call has now failed %d times with nothing changed in between. "+
			"Try another way, or say what is in your way. At %d you will be stopped.", count, stopAt)}, nil
	}
	return events.Verdict{End: &events.Ending{
		Outcome: events.Failed, Code: events.CodeLimit,
		Text: fmt.Sprintf("stopped after the same %s call failed %d times: %.300s", e.ToolName, count, e.Error),
	}}, nil
}

// add returns how often e's call has failed since anything changed.
func (f *failures) add(ctx context.Context, host *sdk.Host, e *events.Event) (count int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.calls == nil || f.task != e.TaskID {
		f.task, f.calls = e.TaskID, map[[sha256.Size]byte]streak{}
	}
	key := fingerprint(e)
	s := f.calls[key]
	if s.count > 0 {
		if err := f.readChanges(ctx, host, e.Ref); err != nil {
			return 0, err
		}
		if f.changed.After(s.last) {
			s.count = 0
		}
	}
	f.calls[key] = streak{s.count + 1, time.Now()}
	return s.count + 1, nil
}

// readChanges asks the journal, so that calls which succeed need not wake the plugin.
func (f *failures) readChanges(ctx context.Context, host *sdk.Host, agent events.Ref) error {
	request := events.JournalRequest{Ref: agent, Names: []events.Name{events.PostToolUse}, Filter: "writes"}
	for more := true; more; {
		request.Cursor = f.cursor
		page, err := sdk.Request(ctx, host.Client, events.ReadJournal, request)
		if err != nil {
			return err
		}
		for _, e := range page.Events {
			f.changed = e.Time
		}
		f.cursor, more = page.Cursor, page.More
	}
	return nil
}

// fingerprint is the same for calls that differ only in spelling, or in how the
// model describes them.
func fingerprint(e *events.Event) [sha256.Size]byte {
	var arguments map[string]json.RawMessage
	_ = wire.Unmarshal(e.ToolInput, &arguments) // a call that was cut off has none
	delete(arguments, "description")
	input := jsontext.Value(sdk.JSON(arguments))
	_ = input.Canonicalize() // failing that, the spelling counts
	return sha256.Sum256(append([]byte(e.ToolName), input...))
}
