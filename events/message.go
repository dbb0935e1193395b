package events

import (
	"encoding/json"
	"time"
)

// A Speaker is the side of the conversation that a message is from.
type Speaker string

// Speakers.
const (
	User      Speaker = "user"
	Assistant Speaker = "assistant"
)

// A Message is one entry of a history, in no provider's format. Once in a
// history it never changes, so a driver may cache its encoding by address.
//
// An assistant message with tool calls is followed by a user message that
// holds their results, in call order, and nothing else. Two messages in a row
// may have the same role.
type Message struct {
	Role   Speaker `json:"role"`
	Blocks []Block `json:"content"`
	// Model made an assistant message. Only it may see the Opaque fields.
	Model string    `json:"model,omitempty"`
	Time  time.Time `json:"time,omitzero"`
	// TaskID is set on the prompt that starts a turn.
	TaskID string `json:"task_id,omitempty"`
}

// A BlockType tells which of a Block's fields are in use.
type BlockType string

// Block types.
const (
	TextBlock       BlockType = "text"        // Text
	ImageBlock      BlockType = "image"       // Images
	ReasoningBlock  BlockType = "thinking"    // Text, Opaque
	ToolUseBlock    BlockType = "tool_use"    // ID, Name, Input, Opaque
	ToolResultBlock BlockType = "tool_result" // ID, Text, Images, IsError
)

// A Block is a part of a message.
type Block struct {
	Type    BlockType       `json:"type"`
	Text    string          `json:"text,omitempty"`
	Images  []Image         `json:"images,omitempty"`
	ID      string          `json:"id,omitempty"`
	Name    string          `json:"name,omitempty"`
	Input   json.RawMessage `json:"input,omitempty"` // always a JSON object
	IsError bool            `json:"is_error,omitempty"`
	// Broken says why a call cannot run: its arguments were cut off, or were no
	// JSON object. Input is then {}.
	Broken string `json:"broken,omitempty"`
	// Opaque is what a provider wants back unchanged, such as a signature.
	Opaque json.RawMessage `json:"opaque,omitempty"`
	// Source says who wrote a block of the user's side: a plugin, an agent, or one
	// of the constants below. It is empty in a task's prompt, and is not sent.
	Source string `json:"source,omitempty"`
}

// Sources of blocks.
const (
	FromUser  = "user"  // typed while a task ran
	FromRecap = "recap" // put back after a rewrite
)

// An Image is a picture for the model.
type Image struct {
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// UserText returns a user message with one block of text.
func UserText(text string) *Message {
	return &Message{Role: User, Blocks: []Block{{Type: TextBlock, Text: text}}}
}

// Text joins the message's text blocks.
func (m *Message) Text() string {
	var text string
	for _, b := range m.Blocks {
		if b.Type != TextBlock {
			continue
		}
		if text != "" {
			text += "\n\n"
		}
		text += b.Text
	}
	return text
}

// Calls returns the message's tool calls.
func (m *Message) Calls() []Block {
	var calls []Block
	for _, b := range m.Blocks {
		if b.Type == ToolUseBlock {
			calls = append(calls, b)
		}
	}
	return calls
}

// A SystemPrompt is the stable start of every request of one agent.
type SystemPrompt struct {
	Sections []Section  `json:"sections"`
	Tools    []ToolSpec `json:"tools"` // sorted by name
}

// A Section is one named part of the system prompt.
type Section struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// A ToolSpec is what the model is told about a tool.
type ToolSpec struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"input_schema"`
}

// A Rewrite derives a new view of a history from the current one.
type Rewrite struct {
	// Messages From up to, not including, To are replaced by With.
	From int        `json:"from,omitempty"`
	To   int        `json:"to,omitempty"`
	With []*Message `json:"with,omitempty"`
	// Clear lists tool calls whose results are replaced by ClearText.
	Clear     []string `json:"clear,omitempty"`
	ClearText string   `json:"clear_text,omitempty"`
	// Recap is added at the end. The kernel fills it from the recap offers.
	Recap *Message `json:"recap,omitempty"`
	// Undo is the id of the HistoryRewritten event that this one takes back.
	Undo string `json:"undo,omitempty"`
}
