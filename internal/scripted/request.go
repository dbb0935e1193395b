package scripted

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"
)

// A Request is what the model was asked, in no protocol's format.
type Request struct {
	Path   string
	Header http.Header
	Body   []byte
	Time   time.Time
	// HungUp is closed if the client goes away before the reply is complete.
	HungUp <-chan struct{}

	Model     string
	System    string
	Tools     []string // names, in the order sent
	MaxTokens int
	// Messages alternate: neighbours of one role are joined.
	Messages []Message

	toolSpecs []tool
}

// A Message is one side's turn.
type Message struct {
	Role     string // "user" or "assistant"
	Text     string // the text blocks, joined by blank lines
	Images   int
	Thinking []Thinking
	Calls    []ToolCall
	Results  []Result
}

// Thinking is a signed block of reasoning.
type Thinking struct{ Text, Signature string }

// A Result answers a tool call.
type Result struct {
	ID      string
	Text    string
	IsError bool // only Anthropic Messages can say so
	Images  int
}

// A tool is a tool's declaration in any of the protocols.
type tool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"input_schema"`
	Parameters  json.RawMessage `json:"parameters"`
	Function    *tool           `json:"function"`
}

// Results returns the latest tool results.
func (r *Request) Results() []Result {
	for _, m := range slices.Backward(r.Messages) {
		if len(m.Results) > 0 {
			return m.Results
		}
	}
	return nil
}

// LastResult returns the last tool result, or the zero Result.
func (r *Request) LastResult() Result {
	if results := r.Results(); len(results) > 0 {
		return results[len(results)-1]
	}
	return Result{}
}

// LastUser returns the text of the last user message that has any.
func (r *Request) LastUser() string {
	for _, m := range slices.Backward(r.Messages) {
		if m.Role == "user" && m.Text != "" {
			return m.Text
		}
	}
	return ""
}

// Contains reports whether s occurs anywhere in the request.
func (r *Request) Contains(s string) bool { return r.Count(s) > 0 || bytes.Contains(r.Body, []byte(s)) }

// Count returns how often s occurs in the system prompt and the messages.
func (r *Request) Count(s string) int {
	n := strings.Count(r.System, s)
	for _, m := range r.Messages {
		n += strings.Count(m.Text, s)
		for _, call := range m.Calls {
			n += strings.Count(call.Arguments, s)
		}
		for _, result := range m.Results {
			n += strings.Count(result.Text, s)
		}
	}
	return n
}

// Extends reports whether r begins with all of prev, cache markers aside, so
// that a provider's prompt cache would hit.
func (r *Request) Extends(prev *Request) bool {
	last := len(prev.Messages) - 1
	if r.System != prev.System || !reflect.DeepEqual(r.toolSpecs, prev.toolSpecs) || len(r.Messages) <= last {
		return false
	}
	// The last message may have grown, by another of the same role.
	grown, was := r.Messages[last], prev.Messages[last]
	return reflect.DeepEqual(r.Messages[:last], prev.Messages[:last]) &&
		strings.HasPrefix(grown.Text, was.Text) && slices.Equal(grown.Results, was.Results)
}

// Tokens estimates the request's size: a token for every four bytes.
func (r *Request) Tokens() int { return len(r.Body) / 4 }

func (r *Request) setTools(tools []tool) {
	r.toolSpecs = tools
	for _, t := range tools {
		if t.Function != nil {
			t = *t.Function
		}
		if t.Name == "" {
			t.Name = t.Type
		}
		r.Tools = append(r.Tools, t.Name)
	}
}

// turn returns the message that content of a role belongs to.
func (r *Request) turn(role string) *Message {
	if n := len(r.Messages); n == 0 || r.Messages[n-1].Role != role {
		r.Messages = append(r.Messages, Message{Role: role})
	}
	return &r.Messages[len(r.Messages)-1]
}

func (m *Message) addText(text string) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("a text block is empty")
	}
	m.Text = paragraphs(m.Text, text)
	return nil
}

func (m *Message) addResult(result Result) error {
	if m.Text != "" || m.Images > 0 {
		return fmt.Errorf("the result of %s is not at the start of its message", result.ID)
	}
	m.Results = append(m.Results, result)
	return nil
}

func paragraphs(a, b string) string {
	if a == "" {
		return b
	}
	return a + "\n\n" + b
}

// check applies the rules that providers hold a history to.
func (r *Request) check() error {
	if len(r.Messages) == 0 || r.Messages[0].Role != "user" {
		return errors.New("the first message is not the user's")
	}
	if r.Messages[len(r.Messages)-1].Role != "user" {
		return errors.New("the last message is not the user's")
	}
	seen := map[string]bool{}
	var open []string
	for i, m := range r.Messages {
		if m.Text == "" && m.Images+len(m.Calls)+len(m.Results) == 0 {
			return fmt.Errorf("message %d is empty", i)
		}
		var answered []string
		for _, result := range m.Results {
			answered = append(answered, result.ID)
		}
		if !slices.Equal(open, answered) {
			return fmt.Errorf("message %d has results for %v, after calls %v", i, answered, open)
		}
		open = nil
		for _, call := range m.Calls {
			if call.ID == "" || call.Name == "" || seen[call.ID] {
				return fmt.Errorf("message %d: call %q to %q lacks a name or an id of its own", i, call.ID, call.Name)
			}
			if !json.Valid([]byte(call.Arguments)) || !strings.HasPrefix(call.Arguments, "{") {
				return fmt.Errorf("message %d: the arguments of %s are no JSON object", i, call.ID)
			}
			seen[call.ID] = true
			open = append(open, call.ID)
		}
		for _, t := range m.Thinking {
			if t.Signature != r.sign(t.Text) {
				return fmt.Errorf("message %d: thinking was altered, or is not from %s", i, r.Model)
			}
		}
	}
	return nil
}

func (r *Request) sign(thinking string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(r.Model+"\x00"+thinking)))
}

// content is a list of parts, which every protocol lets a plain string stand for.
type content []part

type part struct {
	Type         string          `json:"type"`
	Text         string          `json:"text"`
	Thinking     string          `json:"thinking"`
	Signature    string          `json:"signature"`
	ID           string          `json:"id"`
	Name         string          `json:"name"`
	Input        json.RawMessage `json:"input"`
	ToolUseID    string          `json:"tool_use_id"`
	Content      content         `json:"content"`
	IsError      bool            `json:"is_error"`
	CacheControl json.RawMessage `json:"cache_control"`
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]part)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

// flatten returns the text of c and the number of its images.
func (c content) flatten() (text string, images int) {
	for _, p := range c {
		if strings.Contains(p.Type, "image") {
			images++
		} else {
			text = paragraphs(text, p.Text)
		}
	}
	return text, images
}

func (c content) result(id string, isError bool) Result {
	text, images := c.flatten()
	return Result{ID: id, Text: text, IsError: isError, Images: images}
}

func (m *Message) addContent(c content) error {
	var errs []error
	for _, p := range c {
		switch p.Type {
		case "text", "input_text", "output_text":
			errs = append(errs, m.addText(p.Text))
		case "image", "image_url", "input_image":
			m.Images++
		case "thinking":
			m.Thinking = append(m.Thinking, Thinking{p.Thinking, p.Signature})
		case "tool_use":
			m.Calls = append(m.Calls, ToolCall{p.ID, p.Name, string(p.Input)})
		case "tool_result":
			errs = append(errs, m.addResult(p.Content.result(p.ToolUseID, p.IsError)))
		default:
			errs = append(errs, fmt.Errorf("unknown block type %q", p.Type))
		}
	}
	return errors.Join(errs...)
}
