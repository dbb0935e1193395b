package scripted

import (
	"encoding/json"
	"errors"
	"fmt"
)

func parseChat(r *Request) error {
	var body struct {
		Model               string
		MaxTokens           int `json:"max_tokens"`
		MaxCompletionTokens int `json:"max_completion_tokens"`
		Tools               []tool
		Messages            []struct {
			Role       string
			Content    content
			ToolCallID string     `json:"tool_call_id"`
			Reasoning  []Thinking `json:"reasoning_details"`
			ToolCalls  []struct {
				ID       string
				Function struct{ Name, Arguments string }
			} `json:"tool_calls"`
		}
	}
	errs := []error{json.Unmarshal(r.Body, &body)}
	r.Model, r.MaxTokens = body.Model, max(body.MaxTokens, body.MaxCompletionTokens)
	r.setTools(body.Tools)
	for _, m := range body.Messages {
		switch m.Role {
		case "system":
			r.System, _ = m.Content.flatten()
		case "tool":
			errs = append(errs, r.turn("user").addResult(m.Content.result(m.ToolCallID, false)))
		default:
			turn := r.turn(m.Role)
			errs = append(errs, turn.addContent(m.Content))
			turn.Thinking = append(turn.Thinking, m.Reasoning...)
			for _, call := range m.ToolCalls {
				turn.Calls = append(turn.Calls, ToolCall{call.ID, call.Function.Name, call.Function.Arguments})
			}
		}
	}
	return errors.Join(errs...)
}

func streamChat(send func(string, object), req *Request, reply Reply) {
	delta := func(d object) { send("", object{"choices": []object{{"index": 0, "delta": d}}}) }
	delta(object{"role": "assistant"})
	if reply.Thinking != "" {
		for _, piece := range reply.pieces(reply.Thinking) {
			delta(object{"reasoning": piece, "reasoning_details": []object{{"type": "reasoning.text", "index": 0, "text": piece}}})
		}
		delta(object{"reasoning_details": []object{{"type": "reasoning.text", "index": 0, "signature": req.sign(reply.Thinking)}}})
	}
	for _, piece := range reply.pieces(reply.Text) {
		delta(object{"content": piece})
	}
	for i, call := range reply.Calls {
		delta(object{"tool_calls": []object{{"index": i, "id": call.ID, "type": "function", "function": object{"name": call.Name}}}})
		for _, piece := range reply.pieces(call.Arguments) {
			delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}})
		}
	}
	send("", object{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": reply.stopReason("length", "tool_calls", "stop")}}})
	send("", object{"choices": []object{}, "usage": reply.Usage.openAI("prompt", "completion")})
}

// openAI reports cached tokens as a part of the input.
func (u Usage) openAI(input, output string) object {
	return object{
		input + "_tokens":         u.Input + u.CacheRead + u.CacheWrite,
		input + "_tokens_details": object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
		output + "_tokens":        u.Output,
	}
}

func openAIOverflow(tokens, window int) object {
	return object{"error": object{
		"type": "invalid_request_error", "code": "context_length_exceeded",
		"message": fmt.Sprintf("This model's maximum context length is %d tokens. However, your messages resulted in %d tokens.", window, tokens),
	}}
}
