package driver

import (
	"context"
	"net/http"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/verboo-kernel/verboo/events"
)

// PostOpenAI sends body to a path of an OpenAI-style API.
func (t Target) PostOpenAI(ctx context.Context, path string, body Body) (res *http.Response, err error) {
	// NewClient would add keys and headers from the environment.
	client := openai.Client{Options: []option.RequestOption{
		option.WithBaseURL(t.BaseURL), option.WithAPIKey(t.Key), option.WithMaxRetries(0), option.WithHTTPClient(body),
	}}
	err = client.Post(ctx, path, nil, &res)
	return res, err
}

// OpenAIEffort returns the user's choice of effort in OpenAI's words.
func (t Target) OpenAIEffort() openai.ReasoningEffort {
	if t.Effort == "off" {
		return openai.ReasoningEffortNone
	}
	return openai.ReasoningEffort(t.Effort)
}

// CachedTokens is the share of the input that OpenAI-style APIs report as cached.
type CachedTokens struct {
	Read  int `json:"cached_tokens"`
	Write int `json:"cache_write_tokens"`
}

// Usage splits input, which includes c, into kinds that do not overlap.
func (c CachedTokens) Usage(input, output int) events.Usage {
	return events.Usage{InputTokens: max(input-c.Read-c.Write, 0), OutputTokens: output, CacheReadTokens: c.Read, CacheWriteTokens: c.Write}
}
