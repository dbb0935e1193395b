package events

import "context"

// A Model is a model that is ready to be asked.
type Model struct {
	Name          string `json:"name"` // provider/id
	Provider      string `json:"provider"`
	ID            string `json:"id"`
	ContextWindow int    `json:"context_window"`
	MaxOutput     int    `json:"max_output"`
	Price         *Price `json:"price,omitempty"` // nil if unknown
	// Concurrency caps the open requests to the provider.
	Concurrency int `json:"concurrency"`
	// StallMs is how long a request may go without progress.
	StallMs int64 `json:"stall_ms"`
	// Attempts is how often a request is tried before it fails.
	Attempts int `json:"attempts"`
}

// A Price is in dollars per million tokens.
type Price struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cache_read"`
	CacheWrite float64 `json:"cache_write"`
}

// Usage is what requests consumed. The three kinds of input do not overlap.
type Usage struct {
	InputTokens      int     `json:"input_tokens"`
	OutputTokens     int     `json:"output_tokens"`
	CacheReadTokens  int     `json:"cache_read_input_tokens"`
	CacheWriteTokens int     `json:"cache_creation_input_tokens"`
	CostUSD          float64 `json:"cost_usd"`
}

// Tokens is the sum of all kinds.
func (u Usage) Tokens() int {
	return u.InputTokens + u.CacheReadTokens + u.CacheWriteTokens + u.OutputTokens
}

// Plus returns the sum of u and v.
func (u Usage) Plus(v Usage) Usage {
	return Usage{
		InputTokens:      u.InputTokens + v.InputTokens,
		OutputTokens:     u.OutputTokens + v.OutputTokens,
		CacheReadTokens:  u.CacheReadTokens + v.CacheReadTokens,
		CacheWriteTokens: u.CacheWriteTokens + v.CacheWriteTokens,
		CostUSD:          u.CostUSD + v.CostUSD,
	}
}

// Cost prices the tokens of u.
func (p Price) Cost(u Usage) float64 {
	return (p.Input*float64(u.InputTokens) + p.Output*float64(u.OutputTokens) +
		p.CacheRead*float64(u.CacheReadTokens) + p.CacheWrite*float64(u.CacheWriteTokens)) / 1e6
}

// A Conversation sends one agent's requests to one model. It is the one
// contract that bypasses the bus, since a history can be megabytes. It may keep
// the encoding of what it sent last, and serves one request at a time.
type Conversation interface {
	// Send makes one attempt. It calls progress whenever the model produced
	// something, with an empty Delta if that was no text. Failures are *Error,
	// and come with any Usage that was reported before them.
	Send(ctx context.Context, prompt Prompt, progress func(Delta)) (Completion, error)
}

// A Prompt is one request to a model.
type Prompt struct {
	System    *SystemPrompt // never changes, so its address may key a cache
	Messages  []*Message
	MaxOutput int
	// WebSearch offers the provider's own search tool.
	WebSearch bool
}

// A Completion is a model's whole reply.
type Completion struct {
	Message *Message
	// StopReason is one of the constants below, or the provider's own word.
	StopReason string
	Usage      Usage // without cost
}

// Stop reasons.
const (
	StopEndTurn   = "end_turn"
	StopToolUse   = "tool_use"
	StopMaxTokens = "max_tokens"
	StopRefusal   = "refusal"
)

// ModelSettings are the settings that choose and describe models.
type ModelSettings struct {
	Model            string                    `json:"model,omitempty"`
	Providers        map[string]ProviderConfig `json:"providers,omitempty"`
	Models           map[string]ModelConfig    `json:"models,omitempty"`
	Tiers            map[string]string         `json:"tiers,omitempty"`
	AllowedProviders []string                  `json:"allowedProviders,omitempty"`
}

// A ProviderConfig adds a provider, or changes fields of a built-in one.
type ProviderConfig struct {
	Type        string `json:"type,omitempty"`
	BaseURL     string `json:"baseUrl,omitempty"`
	APIKeyEnv   string `json:"apiKeyEnv,omitempty"`
	Concurrency int    `json:"concurrency,omitempty"`
	StallMs     int64  `json:"stallTimeoutMs,omitempty"`
	Attempts    int    `json:"maxAttempts,omitempty"`
}

// A ModelConfig overrides what the catalogue knows of a model.
type ModelConfig struct {
	ContextWindow int      `json:"contextWindow,omitempty"`
	MaxOutput     int      `json:"maxOutput,omitempty"`
	InputPrice    *float64 `json:"inputPrice,omitempty"`
	OutputPrice   *float64 `json:"outputPrice,omitempty"`
	// Reasoning is the effort to ask for: "off", "low", "medium" or "high".
	Reasoning string `json:"reasoning,omitempty"`
}

// EstimateTokens guesses the tokens in so many bytes of text. It leans high.
func EstimateTokens(bytes int) int { return (bytes*2 + 6) / 7 }
