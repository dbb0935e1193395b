package anthropic

import (
	"cmp"
	"encoding/json"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/providers/internal/driver"
)

// An event holds the fields of every kind of stream event that matter here.
type event struct {
	Type    string `json:"type"`
	Index   int    `json:"index"`
	Message struct {
		Usage events.Usage `json:"usage"`
	} `json:"message"`
	Usage events.Usage `json:"usage"`
	Block fragment     `json:"content_block"`
	Delta fragment     `json:"delta"`
}

// A fragment is the start of a block, or an addition to one.
type fragment struct {
	Type        string          `json:"type"`
	ID          string          `json:"id"`
	Name        string          `json:"name"`
	Text        string          `json:"text"`
	Thinking    string          `json:"thinking"`
	Signature   string          `json:"signature"`
	Data        string          `json:"data"`
	Input       json.RawMessage `json:"input"`
	PartialJSON string          `json:"partial_json"`
	StopReason  string          `json:"stop_reason"`
	Citation    struct {
		Title string `json:"title"`
		URL   string `json:"url"`
	} `json:"citation"`
}

func (protocol) Read(data []byte, reply *driver.Reply) (last bool, err error) {
	var e event
	if err := wire.Unmarshal(data, &e); err != nil {
		return false, driver.Unreadable(data, err)
	}
	switch e.Type {
	case "error":
		return true, driver.StreamError(data)
	case "message_start":
		reply.Usage = e.Message.Usage
	case "content_block_start":
		return false, extend(reply, start(reply, e.Index, e.Block), e.Block)
	case "content_block_delta":
		return false, extend(reply, reply.Find(func(p *driver.Part) bool { return p.Index == e.Index }), e.Delta)
	case "message_delta":
		return false, finish(reply, e)
	}
	return e.Type == "message_stop", nil
}

// start returns nil for the blocks of a provider's own tools.
func start(reply *driver.Reply, index int, block fragment) *driver.Part {
	switch block.Type {
	case "text":
		// Citations split a sentence into blocks.
		if p := reply.Find(func(p *driver.Part) bool { return p.Index == index-1 }); p != nil && p.Type == events.TextBlock {
			p.Index = index
			return p
		}
		return reply.Start(events.TextBlock, index)
	case "thinking", "redacted_thinking":
		return reply.Start(events.ReasoningBlock, index)
	case "tool_use":
		p := reply.Start(events.ToolUseBlock, index)
		p.ID, p.Name = block.ID, block.Name
		if input := string(block.Input); input != "{}" && input != "null" { // some proxies send it whole
			reply.Add(p, input)
		}
		return p
	}
	return nil
}

func extend(reply *driver.Reply, p *driver.Part, f fragment) error {
	if p == nil {
		reply.Progress()
		return nil
	}
	reply.Add(p, cmp.Or(f.Text, f.Thinking, f.PartialJSON))
	reply.Cite(f.Citation.Title, f.Citation.URL)
	if f.Signature == "" && f.Data == "" {
		return nil
	}
	var err error
	p.Opaque, err = wire.Marshal(seal{Signature: f.Signature, Redacted: f.Data})
	return err
}

// finish takes the stop reason, and the counts that have changed since the start.
func finish(reply *driver.Reply, e event) error {
	u := &reply.Usage
	u.InputTokens = cmp.Or(e.Usage.InputTokens, u.InputTokens)
	u.OutputTokens = cmp.Or(e.Usage.OutputTokens, u.OutputTokens)
	u.CacheReadTokens = cmp.Or(e.Usage.CacheReadTokens, u.CacheReadTokens)
	u.CacheWriteTokens = cmp.Or(e.Usage.CacheWriteTokens, u.CacheWriteTokens)
	reply.Stop = cmp.Or(e.Delta.StopReason, reply.Stop)
	if reply.Stop == "model_context_window_exceeded" {
		return &events.Error{Code: events.CodeOverflow, Message: "the reply ran into the end of the context window"}
	}
	return nil
}
