package driver

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
)

// A turn is a run of messages from one side, which providers want as one.
type turn struct {
	role     events.Speaker
	messages []*events.Message
	encoded  []byte
}

// encode lists the pieces of a request. Only what is new gets encoded.
func (c *conversation) encode(prompt events.Prompt) (Body, error) {
	prompt.MaxOutput = cmp.Or(prompt.MaxOutput, c.target.MaxOutput)
	if key := (headKey{prompt.System, prompt.MaxOutput, prompt.WebSearch}); c.head == nil || key != c.headKey {
		prompt.System = cmp.Or(prompt.System, &events.SystemPrompt{})
		head, err := c.protocol.Head(prompt)
		if err != nil {
			return nil, err
		}
		c.head, c.headKey = head, key
	}
	if err := c.update(prompt.Messages); err != nil {
		return nil, err
	}
	marker, marks := c.protocol.(Marker)
	comma := []byte(",")
	body := append(make(Body, 0, 2*len(c.turns)+4), c.head)
	for i, t := range c.turns {
		if i > 0 {
			body = append(body, comma)
		}
		// The last user turn is cached for the next request. The one before it
		// is where the previous request ended, however many blocks came since.
		if marks && t.role == events.User && i >= len(c.turns)-3 {
			body = append(body, marker.Mark(t.encoded)...)
		} else {
			body = append(body, t.encoded)
		}
	}
	return append(body, []byte("]}")), nil
}

// update makes c.turns those of history, and forgets all others.
func (c *conversation) update(history []*events.Message) error {
	kept := 0
	for kept < len(c.turns)-1 { // the last turn may have grown
		n := len(c.turns[kept].messages)
		if len(history) <= n || !slices.Equal(history[:n], c.turns[kept].messages) || !startsTurn(history[n], c.turns[kept].role) {
			break
		}
		history, kept = history[n:], kept+1
	}
	old := make(map[*events.Message]turn, len(c.turns)-kept)
	for _, t := range c.turns[kept:] {
		old[t.messages[0]] = t
	}
	c.turns = slices.Delete(c.turns, kept, len(c.turns))

	for len(history) > 0 {
		if !slices.ContainsFunc(history[0].Blocks, visible) {
			history = history[1:]
			continue
		}
		n, role := 1, history[0].Role
		for n < len(history) && !startsTurn(history[n], role) {
			n++
		}
		t := old[history[0]]
		if !slices.Equal(t.messages, history[:n]) {
			encoded, err := c.protocol.Turn(role, c.target.blocks(history[:n]))
			if err != nil {
				return err
			}
			t = turn{role, slices.Clone(history[:n]), encoded}
		}
		c.turns, history = append(c.turns, t), history[n:]
	}
	return nil
}

func startsTurn(m *events.Message, current events.Speaker) bool {
	return m.Role != current && slices.ContainsFunc(m.Blocks, visible)
}

// visible reports whether every provider takes b as content.
func visible(b events.Block) bool {
	switch b.Type {
	case events.TextBlock:
		return strings.TrimSpace(b.Text) != ""
	case events.ImageBlock:
		return len(b.Images) > 0
	}
	return b.Type != events.ReasoningBlock
}

// blocks returns what the model may see of messages.
func (t Target) blocks(messages []*events.Message) []events.Block {
	var blocks []events.Block
	for _, m := range messages {
		for i, b := range m.Blocks {
			if m.Model != t.Name {
				b.Opaque = nil
			}
			// Providers refuse reasoning that led to nothing.
			replayed := b.Type == events.ReasoningBlock && b.Opaque != nil && slices.ContainsFunc(m.Blocks[i:], visible)
			if !visible(b) && !replayed {
				continue
			}
			if t.Blind && len(b.Images) > 0 {
				b.Images, b.Text = nil, Paragraphs(b.Text, "[An image was left out: this model takes none.]")
				if b.Type == events.ImageBlock {
					b.Type = events.TextBlock
				}
			}
			if b.Type == events.ToolResultBlock && strings.TrimSpace(b.Text) == "" {
				b.Text = "(no text)"
			}
			b.Name = Portable(b.Name)
			blocks = append(blocks, b)
		}
	}
	return blocks
}

// Portable returns a call's id or tool name if every provider accepts it, and
// else a stand-in that is the same each time.
func Portable(s string) string {
	if s == "" || events.IsName(s) {
		return s
	}
	return fmt.Sprintf("x%.12x", sha256.Sum256([]byte(s)))
}

// Paragraphs joins two texts, either of which may be empty.
func Paragraphs(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "\n\n" + b
}

// SystemText joins the sections of a system prompt.
func SystemText(system *events.SystemPrompt) string {
	var text string
	for _, section := range system.Sections {
		text = Paragraphs(text, strings.TrimSpace(section.Text))
	}
	return text
}

// Schema returns a tool's JSON schema. Providers insist on one.
func Schema(tool events.ToolSpec) json.RawMessage {
	if len(tool.Schema) == 0 {
		return json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return tool.Schema
}

// DataURL returns an image as a data: address.
func DataURL(image events.Image) string {
	return "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
}

// Head encodes params as a streaming request, left open at the start of a list.
func Head(params json.Marshaler, list string) ([]byte, error) {
	object, err := params.MarshalJSON()
	return fmt.Appendf(bytes.TrimSuffix(object, []byte("}")), `,"stream":true,%q:[`, list), err
}

// Join encodes items as the elements of a list.
func Join[T json.Marshaler](items []T) ([]byte, error) {
	encoded := make([][]byte, len(items))
	for i, item := range items {
		var err error
		if encoded[i], err = item.MarshalJSON(); err != nil {
			return nil, err
		}
	}
	return bytes.Join(encoded, []byte(",")), nil
}
