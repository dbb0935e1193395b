package compactor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/plugins/internal/terms"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	recallName   = "Recall"
	maxMatches   = 8
	excerptBytes = 400
	pageBytes    = 8000
)

type recallInput struct {
	Query  string `json:"query"`
	Entry  int    `json:"entry"`
	Offset int    `json:"offset"`
}

// The tool is always on offer: adding it later would change the start of every
// request, which "/compact from" promises to keep.
func recallTool() sdk.Tool {
	const schema = `{"type":"object","properties":{"query":{"type":"string"},"entry":{"type":"integer","minimum":1},"offset":{"type":"integer","minimum":0}}}`
	return sdk.Tool{
		Name:        recallName,
		Description: "Only after a summary or cleared result: search the removed messages by query, or read one entry.",
		Touches:     events.Touches{Effect: events.EffectNone},
		Run:         sdk.Typed(schema, recall),
	}
}

// An entry is a block of a message that once was in the history.
type entry struct {
	number, score int
	label, text   string
}

func recall(ctx context.Context, call *sdk.Call, in recallInput) (events.ToolResult, error) {
	query := terms.Parse(in.Query)
	if in.Entry == 0 && len(query) == 0 {
		return events.ToolResult{}, errors.New("give a query, or the number of an entry")
	}
	// What follows the last rewrite is still in the history, so it does not count.
	var found, recent []entry
	number, rewritten := 0, false
	names := []events.Name{events.MessageAdded, events.ModelReplied, events.PostToolUse, events.PostToolUseFailure, events.HistoryRewritten}
	for e, err := range call.Host.Journal(ctx, events.JournalRequest{Ref: call.Ref, Names: names}) {
		if err != nil {
			return events.ToolResult{}, err
		}
		if e.Name == events.HistoryRewritten {
			found, recent, rewritten = best(append(found, recent...)), nil, true
		}
		for _, candidate := range entriesOf(e) {
			number++
			candidate.number = number
			if number == in.Entry {
				page, _ := clip.Page(candidate.text, in.Offset, pageBytes)
				return sdk.Text(fmt.Sprintf("entry %d (%s):\n%s", number, candidate.label, page))
			}
			if candidate.score = query.Score(terms.Fold(candidate.text)); candidate.score > 0 {
				recent = best(append(recent, candidate))
			}
		}
	}
	switch {
	case in.Entry > 0:
		return events.ToolResult{}, fmt.Errorf("there is no entry %d", in.Entry)
	case !rewritten:
		return sdk.Text("Nothing has been removed: the whole conversation is in your context.")
	case len(found) == 0:
		return sdk.Text("Nothing that was removed matches. Try other words.")
	}
	matches := make([]string, len(found))
	for i, f := range found {
		matches[i] = fmt.Sprintf("entry %d (%s): %s", f.number, f.label, query.Excerpt(f.text, excerptBytes))
	}
	return sdk.Text(strings.Join(matches, "\n\n"))
}

// entriesOf leaves out earlier searches, which would match their own words.
func entriesOf(e *events.Event) (entries []entry) {
	if e.ToolResponse != "" && e.ToolName != recallName {
		return []entry{{label: "result of " + e.ToolName, text: e.ToolResponse}}
	}
	if e.Message != nil {
		for _, b := range e.Message.Blocks {
			if label, body := describe(e.Message, b); label != "" && b.Name != recallName {
				entries = append(entries, entry{label: label, text: body})
			}
		}
	}
	return entries
}

// best keeps the highest scores, and of equal ones the latest.
func best(entries []entry) []entry {
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(b.score-a.score, b.number-a.number) })
	return entries[:min(len(entries), maxMatches)]
}
