// Package anthropic speaks the Anthropic Messages API.
package anthropic

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/providers/internal/driver"
)

const (
	minThinkingBudget = 1024
	maxSearches       = 5
)

// Open starts a conversation.
func Open(target driver.Target) events.Conversation { return driver.Open(target, protocol{target}) }

type protocol struct{ driver.Target }

func (p protocol) Post(ctx context.Context, body driver.Body) (res *http.Response, err error) {
	// NewClient would look for credentials in the environment and the home folder.
	client := sdk.Client{Options: []option.RequestOption{
		option.WithBaseURL(strings.TrimSuffix(p.BaseURL, "/v1")), option.WithAPIKey(p.Key),
		option.WithMaxRetries(0), option.WithStreamIdleTimeout(0), option.WithHTTPClient(body),
	}}
	err = client.Post(ctx, "v1/messages", nil, &res)
	return res, err
}

func (p protocol) Head(prompt events.Prompt) ([]byte, error) {
	params := sdk.MessageNewParams{Model: p.ID, MaxTokens: int64(prompt.MaxOutput)}
	if text := driver.SystemText(prompt.System); text != "" {
		params.System = []sdk.TextBlockParam{{Text: text, CacheControl: sdk.NewCacheControlEphemeralParam()}}
	}
	for _, spec := range prompt.System.Tools {
		tool := &sdk.ToolParam{
			Name: spec.Name, Description: sdk.String(spec.Description),
			InputSchema: param.Override[sdk.ToolInputSchemaParam](driver.Schema(spec)),
		}
		if p.Vendor == "anthropic" {
			// Otherwise a long file is held back until it is whole, and looks like a stall.
			tool.EagerInputStreaming = sdk.Bool(true)
		}
		params.Tools = append(params.Tools, sdk.ToolUnionParam{OfTool: tool})
	}
	if prompt.WebSearch {
		search := &sdk.WebSearchTool20250305Param{MaxUses: sdk.Int(maxSearches)}
		params.Tools = append(params.Tools, sdk.ToolUnionParam{OfWebSearchTool20250305: search})
	}
	p.setThinking(&params)
	return driver.Head(params, "messages")
}

func (p protocol) setThinking(params *sdk.MessageNewParams) {
	switch {
	case p.Effort == "off":
		params.Thinking.OfDisabled = &sdk.ThinkingConfigDisabledParam{}
	case params.MaxTokens < 2*minThinkingBudget: // thinking would leave no room for the answer
	case thinksAdaptively(p.ID):
		params.Thinking.OfAdaptive = &sdk.ThinkingConfigAdaptiveParam{Display: sdk.ThinkingConfigAdaptiveDisplaySummarized}
		params.OutputConfig.Effort = sdk.OutputConfigEffort(p.Effort)
	case p.Effort != "":
		budget := map[string]int64{"low": 2048, "medium": 8192, "high": 16384}[p.Effort]
		params.Thinking = sdk.ThinkingConfigParamOfEnabled(min(budget, params.MaxTokens/2))
	}
}

// thinksAdaptively reports whether id is Claude 4.6 or later. Older models
// refuse adaptive thinking, and newer ones refuse a budget.
func thinksAdaptively(id string) bool {
	_, name, _ := strings.Cut(id, "claude-")
	var version []int
	for field := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '-' || r == '.' }) {
		if n, err := strconv.Atoi(field); err == nil && n < 100 { // more is a date
			version = append(version, n)
		}
	}
	return slices.Compare(version, []int{4, 6}) >= 0
}

// A seal is what makes a thinking block acceptable when it comes back.
type seal struct {
	Signature string `json:"signature,omitempty"`
	Redacted  string `json:"redacted,omitempty"`
}

func (protocol) Turn(role events.Speaker, blocks []events.Block) ([]byte, error) {
	var content []sdk.ContentBlockParamUnion
	for _, b := range blocks {
		switch b.Type {
		case events.TextBlock:
			content = append(content, sdk.NewTextBlock(b.Text))
		case events.ImageBlock:
			content = append(content, images(b)...)
		case events.ReasoningBlock:
			var s seal
			if err := wire.Unmarshal(b.Opaque, &s); err != nil {
				return nil, err
			}
			if s.Redacted != "" {
				content = append(content, sdk.NewRedactedThinkingBlock(s.Redacted))
			} else {
				content = append(content, sdk.NewThinkingBlock(s.Signature, b.Text))
			}
		case events.ToolUseBlock:
			content = append(content, sdk.NewToolUseBlock(driver.Portable(b.ID), b.Input, b.Name))
		case events.ToolResultBlock:
			result := sdk.NewToolResultBlock(driver.Portable(b.ID), b.Text, b.IsError)
			for _, image := range images(b) {
				result.OfToolResult.Content = append(result.OfToolResult.Content, sdk.ToolResultBlockParamContentUnion{OfImage: image.OfImage})
			}
			content = append(content, result)
		}
	}
	list, err := driver.Join(content)
	return fmt.Appendf(nil, `{"role":%q,"content":[%s]}`, role, list), err
}

// Mark adds cache_control to the last block of what Turn returned.
func (protocol) Mark(turn []byte) [][]byte {
	return [][]byte{turn[:len(turn)-len("}]}")], []byte(`,"cache_control":{"type":"ephemeral"}}]}`)}
}

func images(b events.Block) (blocks []sdk.ContentBlockParamUnion) {
	for _, image := range b.Images {
		blocks = append(blocks, sdk.NewImageBlockBase64(image.MediaType, base64.StdEncoding.EncodeToString(image.Data)))
	}
	return blocks
}
