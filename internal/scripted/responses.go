package scripted

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
)

func parseResponses(r *Request) error {
	var body struct {
		Model        string
		Instructions string
		MaxTokens    int `json:"max_output_tokens"`
		Tools        []tool
		Input        []struct {
			Type, Role, Name, Arguments string
			Content, Output, Summary    content
			CallID                      string `json:"call_id"`
			Encrypted                   string `json:"encrypted_content"`
		}
	}
	errs := []error{json.Unmarshal(r.Body, &body)}
	r.Model, r.MaxTokens, r.System = body.Model, body.MaxTokens, body.Instructions
	r.setTools(body.Tools)
	for _, item := range body.Input {
		switch item.Type {
		case "", "message":
			errs = append(errs, r.turn(item.Role).addContent(item.Content))
		case "reasoning":
			text, _ := item.Summary.flatten()
			turn := r.turn("assistant")
			turn.Thinking = append(turn.Thinking, Thinking{text, item.Encrypted})
		case "function_call":
			turn := r.turn("assistant")
			turn.Calls = append(turn.Calls, ToolCall{item.CallID, item.Name, item.Arguments})
		case "function_call_output":
			errs = append(errs, r.turn("user").addResult(item.Output.result(item.CallID, false)))
		default:
			errs = append(errs, fmt.Errorf("unknown item type %q", item.Type))
		}
	}
	return errors.Join(errs...)
}

func streamResponses(send func(string, object), req *Request, reply Reply) {
	send("response.created", object{"response": object{"id": "resp_1", "status": "in_progress"}})
	index := 0
	item := func(start, rest object, event, text string) {
		send("response.output_item.added", object{"output_index": index, "item": start})
		for _, piece := range reply.pieces(text) {
			send(event, object{"output_index": index, "delta": piece})
		}
		maps.Copy(rest, start)
		send("response.output_item.done", object{"output_index": index, "item": rest})
		index++
	}
	if reply.Thinking != "" {
		item(object{"type": "reasoning", "id": "rs_1"},
			object{"summary": []object{{"type": "summary_text", "text": reply.Thinking}}, "encrypted_content": req.sign(reply.Thinking)},
			"response.reasoning_summary_text.delta", reply.Thinking)
	}
	if reply.Text != "" {
		item(object{"type": "message", "id": "msg_1", "role": "assistant"},
			object{"content": []object{{"type": "output_text", "text": reply.Text}}},
			"response.output_text.delta", reply.Text)
	}
	for _, call := range reply.Calls {
		item(object{"type": "function_call", "id": "fc_" + call.ID, "call_id": call.ID, "name": call.Name},
			object{"arguments": call.Arguments}, "response.function_call_arguments.delta", call.Arguments)
	}
	status := reply.stopReason("incomplete", "completed", "completed")
	response := object{"id": "resp_1", "status": status, "usage": reply.Usage.openAI("input", "output")}
	if reply.Truncated {
		response["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	send("response."+status, object{"response": response})
}
