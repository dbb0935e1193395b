// Package chat speaks Chat Completions, in the dialects of the many servers
// that offer it.
package chat

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	sdk "github.com/openai/openai-go/v3"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/providers/internal/driver"
)

// unsignedCall is what Google documents for calls that Gemini did not make.
const unsignedCall = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

// Open starts a conversation.
func Open(target driver.Target) events.Conversation {
	return driver.Open(target, &protocol{Target: target})
}

type protocol struct {
	driver.Target
	echo echo // of the reply being read
}

func (p *protocol) Post(ctx context.Context, body driver.Body) (*http.Response, error) {
	p.echo = echo{}
	return p.PostOpenAI(ctx, "chat/completions", body)
}

func (p *protocol) Head(prompt events.Prompt) ([]byte, error) {
	params := sdk.ChatCompletionNewParams{Model: p.ID, ReasoningEffort: p.OpenAIEffort()}
	params.StreamOptions.IncludeUsage = sdk.Bool(true)
	// OpenAI's newer models refuse the old name, and many servers ignore the new one.
	if limit := sdk.Int(int64(prompt.MaxOutput)); p.Vendor == "openai" {
		params.MaxCompletionTokens = limit
	} else {
		params.MaxTokens = limit
	}
	for _, spec := range prompt.System.Tools {
		function := sdk.FunctionDefinitionParam{Name: spec.Name, Description: sdk.String(spec.Description)}
		function.SetExtraFields(map[string]any{"parameters": driver.Schema(spec)})
		params.Tools = append(params.Tools, sdk.ChatCompletionFunctionTool(function))
	}
	extra := map[string]any{}
	if prompt.WebSearch {
		if p.Vendor != "openrouter" {
			return nil, errors.New("this provider has no web search")
		}
		extra["plugins"] = json.RawMessage(`[{"id":"web"}]`)
	}
	if p.Vendor == "openrouter" && strings.HasPrefix(p.ID, "anthropic/") {
		extra["cache_control"] = json.RawMessage(`{"type":"ephemeral"}`) // Claude caches only when asked
	}
	if p.Vendor == "deepseek" && p.Effort == "off" {
		params.ReasoningEffort, extra["thinking"] = "", json.RawMessage(`{"type":"disabled"}`)
	}
	params.SetExtraFields(extra)

	head, err := driver.Head(params, "messages")
	text := driver.SystemText(prompt.System)
	if err != nil || text == "" {
		return head, err
	}
	system, err := sdk.SystemMessage(text).MarshalJSON()
	return append(append(head, system...), ','), err
}

func (p *protocol) Turn(role events.Speaker, blocks []events.Block) ([]byte, error) {
	if role == events.Assistant {
		return p.assistant(blocks)
	}
	var messages []sdk.ChatCompletionMessageParamUnion
	var text string
	var images []sdk.ChatCompletionContentPartUnionParam
	for _, b := range blocks {
		if b.Type != events.ToolResultBlock {
			text = driver.Paragraphs(text, b.Text)
		} else {
			messages = append(messages, sdk.ToolMessage(b.Text, b.ID))
			if len(b.Images) > 0 { // a tool's message holds only text
				text = driver.Paragraphs(text, "[The result of "+b.ID+" includes the attached image.]")
			}
		}
		for _, image := range b.Images {
			images = append(images, sdk.ImageContentPart(sdk.ChatCompletionContentPartImageImageURLParam{URL: driver.DataURL(image)}))
		}
	}
	switch {
	case images != nil && text != "":
		messages = append(messages, sdk.UserMessage(append(images, sdk.TextContentPart(text))))
	case images != nil:
		messages = append(messages, sdk.UserMessage(images))
	case text != "":
		messages = append(messages, sdk.UserMessage(text))
	}
	return driver.Join(messages)
}

// An echo says in which form a server wants its reasoning back.
type echo struct {
	Content bool     `json:"content,omitempty"` // as reasoning_content
	Details []detail `json:"details,omitempty"` // as reasoning_details
}

func (p *protocol) assistant(blocks []events.Block) ([]byte, error) {
	var message sdk.ChatCompletionAssistantMessageParam
	var text, reasoning string
	var details []detail
	for _, b := range blocks {
		switch b.Type {
		case events.TextBlock:
			text = driver.Paragraphs(text, b.Text)
		case events.ToolUseBlock:
			message.ToolCalls = append(message.ToolCalls, p.call(b, len(message.ToolCalls) == 0))
		case events.ReasoningBlock:
			var e echo
			if err := wire.Unmarshal(b.Opaque, &e); err != nil {
				return nil, err
			}
			details = append(details, e.Details...)
			if e.Content {
				reasoning += b.Text
			}
		}
	}
	if text != "" {
		message.Content.OfString = sdk.String(text)
	}
	extra := map[string]any{}
	if reasoning != "" || p.Vendor == "deepseek" { // which wants the field even on another model's turns
		extra["reasoning_content"] = reasoning
	}
	if details != nil {
		extra["reasoning_details"] = details
	}
	message.SetExtraFields(extra)
	return message.MarshalJSON()
}

func (p *protocol) call(b events.Block, first bool) sdk.ChatCompletionMessageToolCallUnionParam {
	call := &sdk.ChatCompletionMessageFunctionToolCallParam{ID: b.ID}
	call.Function.Name, call.Function.Arguments = b.Name, string(b.Input)
	if b.Opaque == nil && first && p.Vendor == "gemini" {
		b.Opaque = json.RawMessage(unsignedCall)
	}
	if b.Opaque != nil {
		call.SetExtraFields(map[string]any{"extra_content": b.Opaque})
	}
	return sdk.ChatCompletionMessageToolCallUnionParam{OfFunction: call}
}
