package mcp

import (
	"context"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// prompt makes a command that starts a task with the server's prompt.
func (s *server) prompt(p *mcp.Prompt) func(context.Context, *sdk.Host, events.CommandCall) (events.CommandResult, error) {
	return func(ctx context.Context, _ *sdk.Host, call events.CommandCall) (events.CommandResult, error) {
		arguments, ok := bind(parameters(p), call.Args)
		if !ok {
			return events.CommandResult{}, events.Errorf(events.CodeInvalid, "usage: /%s %s", call.Name, hint(p))
		}
		answer, err := request(ctx, s, func(ctx context.Context, session *mcp.ClientSession) (*mcp.GetPromptResult, error) {
			return session.GetPrompt(ctx, &mcp.GetPromptParams{Name: p.Name, Arguments: arguments})
		})
		if err != nil {
			return events.CommandResult{}, err
		}
		var r rendering
		for _, message := range answer.Messages {
			if message.Role == "assistant" {
				r.say("[assistant]")
			} else if slices.Contains(r.texts, "[assistant]") {
				r.say("[user]")
			}
			r.add(message.Content)
		}
		result := r.result()
		return events.CommandResult{Task: &events.Task{Prompt: result.Text, Images: result.Images, Subject: "/" + call.Name}}, nil
	}
}

func parameters(p *mcp.Prompt) []*mcp.PromptArgument {
	return slices.DeleteFunc(slices.Clone(p.Arguments), func(a *mcp.PromptArgument) bool { return a == nil })
}

func hint(p *mcp.Prompt) string {
	var words []string
	for _, a := range parameters(p) {
		if a.Required {
			words = append(words, "<"+a.Name+">")
		} else {
			words = append(words, "["+a.Name+"]")
		}
	}
	return strings.Join(words, " ")
}

// bind takes name=value words first. The others fill the remaining parameters
// in order, and the last of those gets all that is left.
func bind(open []*mcp.PromptArgument, words []string) (arguments map[string]string, ok bool) {
	arguments = map[string]string{}
	var rest []string
	for _, word := range words {
		name, value, named := strings.Cut(word, "=")
		if i := slices.IndexFunc(open, func(a *mcp.PromptArgument) bool { return a.Name == name }); named && i >= 0 {
			arguments[name], open = value, slices.Delete(open, i, i+1)
		} else {
			rest = append(rest, word)
		}
	}
	for i, a := range open {
		switch {
		case len(rest) == 0 && a.Required:
			return nil, false
		case len(rest) == 0:
		case i == len(open)-1:
			arguments[a.Name], rest = strings.Join(rest, " "), nil
		default:
			arguments[a.Name], rest = rest[0], rest[1:]
		}
	}
	return arguments, len(rest) == 0
}
