package providers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/providers/internal/driver"
)

const loadLimit = 2 * time.Minute

type ollamaList struct {
	Models []struct {
		Name   string `json:"name"`
		Remote string `json:"remote_host"`
		Window int    `json:"context_length"`
	} `json:"models"`
}

type ollamaInfo struct {
	Capabilities []string `json:"capabilities"`
}

func (i ollamaInfo) lacks(capability string) bool {
	return i.Capabilities != nil && !slices.Contains(i.Capabilities, capability)
}

// ollamaDefault returns the first model that runs locally and can call tools.
func ollamaDefault(s server) string {
	list, _ := ask[ollamaList](context.Background(), s, "/api/tags", "", askLimit) // no Ollama, no models
	for _, m := range list.Models {
		info, err := ask[ollamaInfo](context.Background(), s, "/api/show", m.Name, askLimit)
		if err == nil && m.Remote == "" && !info.lacks("tools") {
			return m.Name
		}
	}
	return ""
}

// askOllama loads the model if need be, as the first request would: Ollama
// settles the window only then, and it is mostly far below the model's own.
func askOllama(s server, t *driver.Target) error {
	ctx := context.Background()
	info, err := ask[ollamaInfo](ctx, s, "/api/show", t.ID, askLimit)
	if err != nil {
		return err
	}
	t.Blind = info.lacks("vision")
	if t.ContextWindow = ollamaWindow(ctx, s, t.ID); t.ContextWindow == 0 {
		_, err = ask[struct{}](ctx, s, "/api/generate", t.ID, loadLimit)
		t.ContextWindow = ollamaWindow(ctx, s, t.ID)
	}
	return err
}

// ollamaWindow returns the window of a loaded model, or 0.
func ollamaWindow(ctx context.Context, s server, id string) int {
	list, _ := ask[ollamaList](ctx, s, "/api/ps", "", askLimit)
	for _, m := range list.Models {
		if strings.EqualFold(m.Name, id) || strings.EqualFold(m.Name, id+":latest") {
			return m.Window
		}
	}
	return 0
}

// A truncationCheck turns Ollama's silence into an overflow. Ollama drops what
// does not fit and answers anyway; only its count of tokens gives that away.
type truncationCheck struct {
	events.Conversation
	server server
	model  events.Model

	// Of the last request that fitted:
	system        *events.SystemPrompt
	messages      []*events.Message
	tokens, words int
}

func (c *truncationCheck) Send(ctx context.Context, prompt events.Prompt, progress func(events.Delta)) (events.Completion, error) {
	done, err := c.Conversation.Send(ctx, prompt, progress)
	read := done.Usage.Tokens() - done.Usage.OutputTokens
	if err != nil || read == 0 {
		return done, err
	}
	words := promptWords(prompt)
	atLeast := words
	// Near the window, a request that grew cannot count less than the last.
	// Elsewhere it can, as some templates list the tools only now and then.
	extends := prompt.System == c.system && len(prompt.Messages) > len(c.messages) && slices.Equal(prompt.Messages[:len(c.messages)], c.messages)
	if added := words - c.words; extends && c.tokens+3*added > c.model.ContextWindow*9/10 {
		atLeast = max(atLeast, c.tokens+added)
	}
	if read >= atLeast && read != c.model.ContextWindow {
		c.system, c.messages, c.tokens, c.words = prompt.System, slices.Clone(prompt.Messages), read, words
		return done, nil
	}
	window := ollamaWindow(ctx, c.server, c.model.ID)
	return events.Completion{Usage: done.Usage}, &events.Error{Code: events.CodeOverflow, ContextWindow: window, Message: fmt.Sprintf(
		"Ollama cut the conversation to %d tokens to fit its window. For more room, restart it with OLLAMA_CONTEXT_LENGTH=%d",
		read, max(32768, 2*cmp.Or(window, read)))}
}

// promptWords is a floor for the prompt's tokens, since none spans two words.
func promptWords(prompt events.Prompt) (words int) {
	count := func(text string) {
		for range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }) {
			words++
		}
	}
	if prompt.System != nil {
		count(driver.SystemText(prompt.System))
	}
	for _, m := range prompt.Messages {
		for _, b := range m.Blocks {
			if b.Type != events.ReasoningBlock {
				count(b.Text)
				count(string(b.Input))
			}
		}
	}
	return words
}
