// Package replay stands in for a model by playing replies from a file, so that
// rules, plugins and demos run offline. docs/models.md describes the file.
package replay

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/userjson"
	"github.com/verboo-kernel/verboo/internal/wire"
)

const version = 1

// A Script is a loaded file. It keeps no state, so it serves any number of
// conversations at once.
type Script struct {
	model   string
	threads []thread // the main one is last
}

type thread struct {
	When    string  `json:"when"`
	Replies []reply `json:"replies"`
}

type reply struct {
	Text  string `json:"text"`
	Calls []struct {
		Tool  string                     `json:"tool"`
		Input map[string]json.RawMessage `json:"input"`
	} `json:"calls"`
	Error string `json:"error"`
}

// A position is kept in each played message. The history then says where to go
// on, even after a resume or with its start summarised.
type position struct {
	Thread int `json:"thread"`
	Reply  int `json:"reply"`
}

// Load reads the script at path, to be played as the named model.
func Load(path, model string) (*Script, error) {
	setting, err := userjson.Read(path)
	if err != nil {
		return nil, err
	}
	file := struct {
		Version       int      `json:"version"`
		Replies       []reply  `json:"replies"`
		Conversations []thread `json:"conversations"`
	}{Version: version}
	if err := userjson.Decode(setting, &file); err != nil {
		return nil, err
	}
	if file.Version != version {
		return nil, fmt.Errorf("%s: version %d is unknown; this verboo reads version %d", path, file.Version, version)
	}
	if len(file.Replies)+len(file.Conversations) == 0 {
		return nil, fmt.Errorf(`%s: there are no "replies"`, path)
	}
	for i := range file.Conversations {
		t := &file.Conversations[i]
		if t.When = strings.TrimSpace(t.When); t.When == "" {
			return nil, fmt.Errorf(`%s: conversation %d needs "when": some text from its first prompt`, path, i+1)
		}
	}
	s := &Script{model, append(file.Conversations, thread{Replies: file.Replies})}
	for _, t := range s.threads {
		for i, r := range t.Replies {
			if problem := r.problem(); problem != "" {
				return nil, fmt.Errorf("%s: %s %s", path, t.place(i), problem)
			}
		}
	}
	return s, nil
}

func (r reply) problem() string {
	if speaks := strings.TrimSpace(r.Text) != "" || len(r.Calls) > 0; speaks == (r.Error != "") {
		return `needs "text" or "calls", or else only "error"`
	}
	for _, call := range r.Calls {
		if strings.TrimSpace(call.Tool) == "" {
			return `has a call without "tool"`
		}
	}
	return ""
}

func (t thread) place(reply int) string {
	if t.When == "" {
		return fmt.Sprintf("reply %d", reply+1)
	}
	return fmt.Sprintf("reply %d of the conversation %q", reply+1, t.When)
}

// Send plays the next reply.
func (s *Script) Send(_ context.Context, prompt events.Prompt, progress func(events.Delta)) (events.Completion, error) {
	at := s.next(prompt.Messages)
	t := s.threads[at.Thread]
	if at.Reply >= len(t.Replies) {
		return events.Completion{}, events.Errorf(events.CodeRejected, "the script has no %s", t.place(at.Reply))
	}
	r := t.Replies[at.Reply]
	if r.Error != "" {
		return events.Completion{}, events.Errorf(events.CodeRejected, "%s", r.Error)
	}
	done := events.Completion{Message: &events.Message{Role: events.Assistant, Model: s.model}, StopReason: events.StopEndTurn}
	var blocks []events.Block
	if r.Text != "" {
		blocks = append(blocks, events.Block{Type: events.TextBlock, Text: r.Text})
	}
	for i, call := range r.Calls {
		block := events.Block{
			Type: events.ToolUseBlock, ID: fmt.Sprintf("replay_%d_%d_%d", at.Thread, at.Reply, i),
			Name: strings.TrimSpace(call.Tool), Input: json.RawMessage("{}"),
		}
		if call.Input != nil {
			block.Input, _ = wire.Marshal(call.Input) // it was decoded from JSON
		}
		blocks, done.StopReason = append(blocks, block), events.StopToolUse
	}
	blocks[0].Opaque, _ = wire.Marshal(at) // two numbers always encode
	done.Message.Blocks = blocks
	progress(events.Delta{Text: r.Text})
	return done, nil
}

func (s *Script) next(history []*events.Message) position {
	for _, m := range slices.Backward(history) {
		var at position
		if m.Model == s.model && len(m.Blocks) > 0 && wire.Unmarshal(m.Blocks[0].Opaque, &at) == nil && at.Thread < len(s.threads) {
			return position{at.Thread, at.Reply + 1}
		}
	}
	var opening string
	for _, m := range history {
		if m.Role != events.User {
			break
		}
		opening += m.Text() + "\n"
	}
	return position{Thread: slices.IndexFunc(s.threads, func(t thread) bool { return strings.Contains(opening, t.When) })}
}
