package scripted

import (
	"encoding/json"
	"errors"
	"fmt"
)

func parseMessages(r *Request) error {
	var body struct {
		Model     string
		MaxTokens int `json:"max_tokens"`
		System    content
		Tools     []tool
		Messages  []struct {
			Role    string
			Content content
		}
	}
	errs := []error{json.Unmarshal(r.Body, &body)}
	r.Model, r.MaxTokens = body.Model, body.MaxTokens
	r.System, _ = body.System.flatten()
	r.setTools(body.Tools)
	if r.MaxTokens <= 0 {
		errs = append(errs, errors.New("max_tokens is required"))
	}
	markers := body.System.markers()
	for i, m := range body.Messages {
		if len(m.Content) == 0 {
			errs = append(errs, fmt.Errorf("message %d has no content", i))
		}
		markers += m.Content.markers()
		errs = append(errs, r.turn(m.Role).addContent(m.Content))
		for _, p := range m.Content {
			if p.Type == "thinking" && p.CacheControl != nil {
				errs = append(errs, errors.New("thinking cannot carry cache_control"))
			}
		}
	}
	if markers > 4 {
		errs = append(errs, errors.New("at most 4 blocks may carry cache_control"))
	}
	return errors.Join(errs...)
}

func (c content) markers() (n int) {
	for _, p := range c {
		if p.CacheControl != nil {
			n++
		}
	}
	return n
}

func streamMessages(send func(string, object), req *Request, reply Reply) {
	u := reply.Usage
	send("message_start", object{"message": object{
		"id": "msg_1", "type": "message", "role": "assistant", "model": req.Model, "content": []object{},
		"usage": object{
			"input_tokens": u.Input, "output_tokens": 1,
			"cache_read_input_tokens": u.CacheRead, "cache_creation_input_tokens": u.CacheWrite,
		},
	}})
	index := 0
	block := func(start object, kind, field, text string, more ...object) {
		send("content_block_start", object{"index": index, "content_block": start})
		for _, piece := range reply.pieces(text) {
			send("content_block_delta", object{"index": index, "delta": object{"type": kind, field: piece}})
		}
		for _, delta := range more {
			send("content_block_delta", object{"index": index, "delta": delta})
		}
		send("content_block_stop", object{"index": index})
		index++
	}
	if reply.Thinking != "" {
		block(object{"type": "thinking", "thinking": ""}, "thinking_delta", "thinking", reply.Thinking,
			object{"type": "signature_delta", "signature": req.sign(reply.Thinking)})
	}
	if reply.Text != "" {
		block(object{"type": "text", "text": ""}, "text_delta", "text", reply.Text)
	}
	for _, call := range reply.Calls {
		block(object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}},
			"input_json_delta", "partial_json", call.Arguments)
	}
	send("message_delta", object{
		"delta": object{"stop_reason": reply.stopReason("max_tokens", "tool_use", "end_turn")},
		"usage": object{"output_tokens": u.Output},
	})
	send("message_stop", object{})
}

func messagesOverflow(tokens, window int) object {
	return invalid(fmt.Sprintf("prompt is too long: %d tokens > %d maximum", tokens, window))
}
