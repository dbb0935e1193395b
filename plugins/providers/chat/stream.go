package chat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/providers/internal/driver"
)

type chunk struct {
	Error   *json.RawMessage `json:"error"`
	Choices []struct {
		Delta        delta  `json:"delta"`
		FinishReason string `json:"finish_reason"`
	} `json:"choices"`
	Usage *struct {
		Input  int                 `json:"prompt_tokens"`
		Cached driver.CachedTokens `json:"prompt_tokens_details"`
		Output int                 `json:"completion_tokens"`
		Total  int                 `json:"total_tokens"`
	} `json:"usage"`
}

type delta struct {
	Content          string         `json:"content"`
	Refusal          string         `json:"refusal"`
	Reasoning        string         `json:"reasoning"`
	ReasoningContent string         `json:"reasoning_content"`
	Details          []detail       `json:"reasoning_details"`
	Calls            []callFragment `json:"tool_calls"`
	Annotations      []struct {
		Citation struct {
			Title string `json:"title"`
			URL   string `json:"url"`
		} `json:"url_citation"`
	} `json:"annotations"`
}

type callFragment struct {
	Index    int    `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name      string    `json:"name"`
		Arguments arguments `json:"arguments"`
	} `json:"function"`
	Extra *json.RawMessage `json:"extra_content"`
}

// arguments should be a string of JSON, but some servers send the object.
type arguments string

func (a *arguments) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || data[0] == 'n' {
		return wire.Unmarshal(data, (*string)(a))
	}
	*a = arguments(data)
	return nil
}

func (p *protocol) Read(data []byte, reply *driver.Reply) (last bool, err error) {
	if bytes.HasPrefix(data, []byte("[DONE]")) {
		return true, nil
	}
	var c chunk
	if err := wire.Unmarshal(data, &c); err != nil {
		return false, driver.Unreadable(data, err)
	}
	if u := c.Usage; u != nil {
		// Gemini counts reasoning only in the total.
		reply.Usage = u.Cached.Usage(u.Input, max(u.Output, u.Total-u.Input))
	}
	if c.Error != nil {
		return true, driver.StreamError(data)
	}
	if len(c.Choices) == 0 {
		return false, nil
	}
	d := c.Choices[0].Delta
	p.readReasoning(reply, d)
	if text := d.Content + d.Refusal; text != "" {
		reply.Add(reply.Part(events.TextBlock, 0), text)
	}
	for _, fragment := range d.Calls {
		readCall(reply, fragment)
	}
	for _, a := range d.Annotations {
		reply.Cite(a.Citation.Title, a.Citation.URL)
	}
	switch reason := c.Choices[0].FinishReason; reason {
	case "":
	case "error", "abort", "insufficient_system_resource", "function_call_filter: MALFORMED_FUNCTION_CALL":
		return true, driver.StreamError(data)
	case "stop", "tool_calls":
		reply.Stop = events.StopEndTurn
	case "length":
		reply.Stop = events.StopMaxTokens
	case "content_filter":
		reply.Stop = events.StopRefusal
	default:
		reply.Stop = reason
	}
	if reply.Stop != "" && (p.echo.Content || p.echo.Details != nil) {
		reply.Part(events.ReasoningBlock, 0).Opaque, err = wire.Marshal(p.echo)
	}
	return false, err
}

// readCall adds a fragment to its call. Servers may leave out ids, and may give
// every call the same index or none.
func readCall(reply *driver.Reply, f callFragment) {
	name, text := f.Function.Name, string(f.Function.Arguments)
	call := reply.Find(func(p *driver.Part) bool {
		return p.Type == events.ToolUseBlock && p.Index == f.Index && (f.ID == "" || p.ID == "" || p.ID == f.ID)
	})
	// After whole arguments, another name or another object starts another call.
	another := call != nil && name != "" && call.Name != "" &&
		(name != call.Name || f.ID == "" || strings.HasPrefix(text, "{")) && json.Valid([]byte(call.Text()))
	if call == nil || another {
		call = reply.Start(events.ToolUseBlock, f.Index)
	}
	call.ID = cmp.Or(call.ID, f.ID)
	if name != call.Name { // it may come in pieces, or again with every fragment
		call.Name += name
	}
	if f.Extra != nil {
		call.Opaque = *f.Extra
	}
	reply.Add(call, text)
}

// A detail is an entry of OpenRouter's reasoning_details.
type detail struct {
	Type      string `json:"type"`
	Index     int    `json:"index"`
	ID        string `json:"id,omitempty"`
	Format    string `json:"format,omitempty"`
	Text      string `json:"text,omitempty"`
	Summary   string `json:"summary,omitempty"`
	Data      string `json:"data,omitempty"`
	Signature string `json:"signature,omitempty"`
}

func (p *protocol) readReasoning(reply *driver.Reply, d delta) {
	if text := cmp.Or(d.ReasoningContent, d.Reasoning); text != "" {
		reply.Add(reply.Part(events.ReasoningBlock, 0), text)
		p.echo.Content = p.echo.Content || d.ReasoningContent != ""
	}
	for _, next := range d.Details {
		reply.Part(events.ReasoningBlock, 0) // so that it precedes what follows
		reply.Progress()
		// Text streams in pieces, and its signature is for the whole.
		if n := len(p.echo.Details) - 1; n >= 0 && next.Data == "" {
			if d := &p.echo.Details[n]; d.Type == next.Type && d.Index == next.Index && d.Signature == "" {
				d.Text, d.Summary, d.Signature = d.Text+next.Text, d.Summary+next.Summary, next.Signature
				continue
			}
		}
		p.echo.Details = append(p.echo.Details, next)
	}
}
