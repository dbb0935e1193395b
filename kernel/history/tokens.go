package history

import "github.com/verboo-kernel/verboo/events"

// These estimates lean high, since a low one ends in an overflow.
const (
	imageTokens = 1600
	blockTokens = 12
)

// Tokens estimates the size of a message.
func Tokens(m *events.Message) int {
	tokens := 0
	for _, b := range m.Blocks {
		tokens += blockTokens + events.EstimateTokens(len(b.Text)+len(b.Input)) + imageTokens*len(b.Images)
	}
	return tokens
}

// ToolTokens estimates the size of a tool list.
func ToolTokens(tools []events.ToolSpec) int {
	tokens := 0
	for _, t := range tools {
		tokens += blockTokens + events.EstimateTokens(len(t.Description)+len(t.Schema))
	}
	return tokens
}

// SystemTokens estimates the size of a system prompt with its tools.
func SystemTokens(system *events.SystemPrompt) int {
	if system == nil {
		return 0
	}
	tokens := ToolTokens(system.Tools)
	for _, s := range system.Sections {
		tokens += events.EstimateTokens(len(s.Text))
	}
	return tokens
}
