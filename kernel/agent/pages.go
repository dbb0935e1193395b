package agent

import (
	"context"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/kernel/host"
	"github.com/verboo-kernel/verboo/kernel/journal"
	"github.com/verboo-kernel/verboo/rules/filter"
)

// Journal reads a page of the agent's events.
func (a *Agent) Journal(_ context.Context, r events.JournalRequest) (events.Page, error) {
	return ReadPage(a.journal.Path(), r)
}

// ReadPage reads a page of the journal at path.
func ReadPage(path string, r events.JournalRequest) (page events.Page, err error) {
	if _, err := filter.Compile(r.Filter); err != nil {
		return page, events.Errorf(events.CodeInvalid, "bad filter: %v", err)
	}
	size := 0
	page.Cursor, err = journal.Read(path, r.Cursor, func(e *events.Event) bool {
		if host.Matches(r.Filter, e) {
			page.Events = append(page.Events, *e)
			size += 1000 + len(e.Prompt) + len(e.TaskDescription) + len(e.LastAssistantMessage) + len(e.ToolInput) + len(e.ToolResponse) +
				len(e.Diff) + len(e.Data) + sizeOf(&events.Message{Blocks: []events.Block{{Images: e.Images}}})
			if e.Message != nil {
				size += sizeOf(e.Message)
			}
		}
		page.More = size > pageBytes
		return !page.More
	}, r.Names...)
	return page, err
}
