// Package responses speaks OpenAI's Responses API. It stores nothing with the
// provider: every request carries the whole conversation.
package responses

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/param"
	sdk "github.com/openai/openai-go/v3/responses"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/providers/internal/driver"
)

const minOutput = 16 // the API refuses a lower limit

// Open starts a conversation.
func Open(target driver.Target) events.Conversation { return driver.Open(target, protocol{target}) }

type protocol struct{ driver.Target }

func (p protocol) Post(ctx context.Context, body driver.Body) (*http.Response, error) {
	return p.PostOpenAI(ctx, "responses", body)
}

func (p protocol) Head(prompt events.Prompt) ([]byte, error) {
	params := sdk.ResponseNewParams{Model: p.ID, Store: openai.Bool(false), MaxOutputTokens: openai.Int(int64(max(prompt.MaxOutput, minOutput)))}
	if text := driver.SystemText(prompt.System); text != "" {
		params.Instructions = openai.String(text)
		// Requests with the same key reach the same cache.
		params.PromptCacheKey = openai.String(fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))))
	}
	for _, spec := range prompt.System.Tools {
		tool := &sdk.FunctionToolParam{Name: spec.Name, Description: openai.String(spec.Description), Strict: openai.Bool(false)}
		tool.SetExtraFields(map[string]any{"parameters": driver.Schema(spec)})
		params.Tools = append(params.Tools, sdk.ToolUnionParam{OfFunction: tool})
	}
	if prompt.WebSearch {
		params.Tools = append(params.Tools, sdk.ToolParamOfWebSearch(sdk.WebSearchToolTypeWebSearch))
	}
	params.Reasoning.Effort = p.OpenAIEffort()
	if p.Effort != "off" && (p.Reasons || p.Effort != "") {
		params.Reasoning.Summary = openai.ReasoningSummaryAuto
		params.Include = []sdk.ResponseIncludable{sdk.ResponseIncludableReasoningEncryptedContent}
	}
	return driver.Head(params, "input")
}

func (protocol) Turn(role events.Speaker, blocks []events.Block) ([]byte, error) {
	var items []sdk.ResponseInputItemUnionParam
	var content sdk.ResponseInputMessageContentListParam // the user's, which follows any results
	for _, b := range blocks {
		switch {
		case b.Type == events.ReasoningBlock:
			items = append(items, param.Override[sdk.ResponseInputItemUnionParam](b.Opaque))
		case b.Type == events.ToolUseBlock:
			items = append(items, sdk.ResponseInputItemParamOfFunctionCall(string(b.Input), driver.Portable(b.ID), b.Name))
		case b.Type == events.ToolResultBlock:
			items = append(items, result(b))
		case role == events.Assistant:
			item := sdk.ResponseInputItemParamOfMessage(b.Text, sdk.EasyInputMessageRoleAssistant)
			item.OfMessage.Type = sdk.EasyInputMessageTypeMessage
			if b.Opaque != nil {
				if err := wire.Unmarshal(b.Opaque, &item.OfMessage.Phase); err != nil {
					return nil, err
				}
			}
			items = append(items, item)
		case b.Type == events.TextBlock:
			content = append(content, sdk.ResponseInputContentParamOfInputText(b.Text))
		default:
			for _, image := range b.Images {
				content = append(content, sdk.ResponseInputContentUnionParam{OfInputImage: &sdk.ResponseInputImageParam{
					ImageURL: openai.String(driver.DataURL(image)), Detail: sdk.ResponseInputImageDetailAuto,
				}})
			}
		}
	}
	if len(content) > 0 {
		items = append(items, sdk.ResponseInputItemParamOfMessage(content, sdk.EasyInputMessageRoleUser))
	}
	return driver.Join(items)
}

func result(b events.Block) sdk.ResponseInputItemUnionParam {
	item := sdk.ResponseInputItemParamOfFunctionCallOutput(b.Text)
	if len(b.Images) > 0 {
		parts := sdk.ResponseFunctionCallOutputItemListParam{{OfInputText: &sdk.ResponseInputTextContentParam{Text: b.Text}}}
		for _, image := range b.Images {
			parts = append(parts, sdk.ResponseFunctionCallOutputItemUnionParam{
				OfInputImage: &sdk.ResponseInputImageContentParam{ImageURL: openai.String(driver.DataURL(image))},
			})
		}
		item = sdk.ResponseInputItemParamOfFunctionCallOutput(parts)
	}
	item.OfFunctionCallOutput.CallID = openai.String(driver.Portable(b.ID))
	return item
}
