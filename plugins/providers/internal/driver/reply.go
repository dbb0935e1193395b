package driver

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/verboo-kernel/verboo/events"
)

// A Reply is a completion that is being pieced together from a stream.
type Reply struct {
	// Stop is set once the provider has said why the reply ended.
	Stop  string
	Usage events.Usage

	progress func(events.Delta)
	parts    []*Part
	sources  []string
}

// A Part is a block in the making.
type Part struct {
	Type events.BlockType
	// Index is the provider's number for the block.
	Index    int
	ID, Name string
	Opaque   json.RawMessage
	text     strings.Builder // of a call, the arguments
}

// Text returns what was added to p.
func (p *Part) Text() string { return p.text.String() }

// Start begins a new part.
func (r *Reply) Start(kind events.BlockType, index int) *Part {
	r.parts = append(r.parts, &Part{Type: kind, Index: index})
	r.Progress()
	return r.parts[len(r.parts)-1]
}

// Find returns the latest part that matches, or nil.
func (r *Reply) Find(match func(*Part) bool) *Part {
	for _, p := range slices.Backward(r.parts) {
		if match(p) {
			return p
		}
	}
	return nil
}

// Part returns the part of a kind at an index, which it starts if need be.
func (r *Reply) Part(kind events.BlockType, index int) *Part {
	if p := r.Find(func(p *Part) bool { return p.Type == kind && p.Index == index }); p != nil {
		return p
	}
	return r.Start(kind, index)
}

// Add appends a fragment to p. An empty one is no progress.
func (r *Reply) Add(p *Part, fragment string) {
	p.text.WriteString(fragment)
	switch {
	case fragment == "":
	case p.Type == events.TextBlock:
		r.progress(events.Delta{Text: fragment})
	case p.Type == events.ReasoningBlock:
		r.progress(events.Delta{Reasoning: fragment})
	default:
		r.Progress()
	}
}

// Progress reports that the model produced something other than text.
func (r *Reply) Progress() { r.progress(events.Delta{}) }

// Cite notes a web page that the reply draws on.
func (r *Reply) Cite(title, url string) {
	if source := strings.TrimSpace(title + " " + url); url != "" && !slices.Contains(r.sources, source) {
		r.sources = append(r.sources, source)
	}
}

func (r *Reply) completion(model string) events.Completion {
	message := &events.Message{Role: events.Assistant, Model: model}
	for i, p := range r.parts {
		block := events.Block{Type: p.Type, Opaque: p.Opaque}
		if p.Type == events.ToolUseBlock {
			block.ID, block.Name = p.ID, cmp.Or(p.Name, "unnamed")
			block.Input, block.Broken = arguments(p.Text(), r.Stop == events.StopMaxTokens && i == len(r.parts)-1)
		} else if block.Text = p.Text(); block.Text == "" && (p.Type == events.TextBlock || p.Opaque == nil) {
			continue
		}
		message.Blocks = append(message.Blocks, block)
	}
	if len(r.sources) > 0 {
		message.Blocks = append(message.Blocks, events.Block{Type: events.TextBlock, Text: "Sources:\n- " + strings.Join(r.sources, "\n- ")})
	}
	// Servers disagree on the finish reason of a reply with calls.
	if r.Stop == events.StopEndTurn || r.Stop == events.StopToolUse {
		r.Stop = events.StopEndTurn
		if len(message.Calls()) > 0 {
			r.Stop = events.StopToolUse
		}
	}
	return events.Completion{Message: message, StopReason: r.Stop, Usage: r.Usage}
}

// arguments returns a call's input in the form that a journal keeps it in, so
// that a resumed session sends the same bytes.
func arguments(text string, atLimit bool) (input json.RawMessage, broken string) {
	none, value := json.RawMessage("{}"), jsontext.Value(strings.TrimSpace(text))
	switch {
	case value.Kind() == '{' && value.Format() == nil:
		return json.RawMessage(value), ""
	case atLimit:
		return none, "its arguments were cut off by the output limit; do the work in smaller calls"
	case len(value) == 0 || string(value) == "null":
		return none, ""
	}
	return none, "its arguments were cut off or are not a valid JSON object"
}
