package responses

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/providers/internal/driver"
)

// An event holds the fields of every kind of stream event that matter here.
type event struct {
	Type         string `json:"type"`
	Index        *int   `json:"output_index"`
	ItemID       string `json:"item_id"`
	Delta        string `json:"delta"`
	SummaryIndex int    `json:"summary_index"`
	Item         item   `json:"item"`
	Annotation   struct {
		Title string `json:"title"`
		URL   string `json:"url"`
	} `json:"annotation"`
	Response struct {
		Incomplete struct {
			Reason string `json:"reason"`
		} `json:"incomplete_details"`
		Usage *struct {
			Input  int                 `json:"input_tokens"`
			Cached driver.CachedTokens `json:"input_tokens_details"`
			Output int                 `json:"output_tokens"`
		} `json:"usage"`
	} `json:"response"`
}

// An item is a part of the output. Encoded again, a reasoning item is valid input.
type item struct {
	Type      string          `json:"type"`
	ID        string          `json:"id,omitempty"`
	CallID    string          `json:"call_id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Arguments string          `json:"arguments,omitempty"`
	Phase     string          `json:"phase,omitempty"`
	Summary   json.RawMessage `json:"summary,omitempty"`
	Encrypted string          `json:"encrypted_content,omitempty"`
	Content   []struct {
		Type string `json:"type"`
		Text string `json:"text"`
	} `json:"content,omitempty"`
}

func (protocol) Read(data []byte, reply *driver.Reply) (last bool, err error) {
	var e event
	if err := wire.Unmarshal(data, &e); err != nil {
		return false, driver.Unreadable(data, err)
	}
	if u := e.Response.Usage; u != nil {
		reply.Usage = u.Cached.Usage(u.Input, u.Output)
	}
	switch strings.TrimPrefix(e.Type, "response.") {
	case "error", "failed":
		return true, driver.StreamError(data)
	case "":
		if driver.HoldsError(data) {
			return true, driver.StreamError(data)
		}
	case "output_item.added":
		return false, e.readItem(reply, false)
	case "output_item.done":
		return false, e.readItem(reply, true)
	case "output_text.delta", "refusal.delta":
		reply.Add(e.part(reply, events.TextBlock), e.Delta)
	case "reasoning_summary_text.delta", "reasoning_text.delta":
		reply.Add(e.part(reply, events.ReasoningBlock), e.Delta)
	case "reasoning_summary_part.added":
		if e.SummaryIndex > 0 {
			reply.Add(e.part(reply, events.ReasoningBlock), "\n\n")
		}
	case "function_call_arguments.delta":
		reply.Add(e.part(reply, events.ToolUseBlock), e.Delta)
	case "output_text.annotation.added":
		reply.Cite(e.Annotation.Title, e.Annotation.URL)
	case "completed", "incomplete":
		reason := e.Response.Incomplete.Reason
		known := map[string]string{"max_output_tokens": events.StopMaxTokens, "content_filter": events.StopRefusal}
		reply.Stop = cmp.Or(known[reason], reason, events.StopEndTurn)
		return true, nil
	}
	return false, nil
}

// part returns the part that e is about. llama.cpp numbers no items, so there a
// call is told by its id.
func (e event) part(reply *driver.Reply, kind events.BlockType) *driver.Part {
	if e.Index != nil {
		return reply.Part(kind, *e.Index)
	}
	id := cmp.Or(e.Item.CallID, e.ItemID)
	p := reply.Find(func(p *driver.Part) bool { return p.Type == kind && (kind != events.ToolUseBlock || p.ID == id) })
	if p == nil {
		p = reply.Start(kind, 0)
	}
	return p
}

// readItem takes what the deltas of an item do not carry.
func (e event) readItem(reply *driver.Reply, done bool) (err error) {
	var p *driver.Part
	var whole string
	switch it := e.Item; it.Type {
	case "function_call":
		p, whole = e.part(reply, events.ToolUseBlock), it.Arguments
		p.ID, p.Name = cmp.Or(it.CallID, p.ID), cmp.Or(it.Name, p.Name)
	case "message":
		p = e.part(reply, events.TextBlock)
		for _, content := range it.Content {
			whole += content.Text
		}
		if it.Phase != "" {
			p.Opaque, err = wire.Marshal(it.Phase)
		}
	case "reasoning":
		p = e.part(reply, events.ReasoningBlock)
		if done && it.Encrypted != "" {
			p.Opaque, err = wire.Marshal(it)
		}
	default:
		reply.Progress()
		return nil
	}
	if rest, ok := strings.CutPrefix(whole, p.Text()); done && ok {
		reply.Add(p, rest)
	}
	return err
}
