package mcp

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

func (s *server) tool(name string) func(context.Context, *sdk.Call) (events.ToolResult, error) {
	return func(ctx context.Context, call *sdk.Call) (events.ToolResult, error) {
		answer, err := request(ctx, s, func(ctx context.Context, session *mcp.ClientSession) (*mcp.CallToolResult, error) {
			return session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: call.Input})
		})
		if err != nil {
			return events.ToolResult{}, err
		}
		var r rendering
		r.add(answer.Content...)
		if len(r.texts) == 0 && answer.StructuredContent != nil {
			r.say(string(sdk.JSON(answer.StructuredContent)))
		}
		result := r.result()
		if answer.IsError {
			result.Error = clip.Middle(result.Text, 2<<10)
		}
		return result, nil
	}
}

type resourceInput struct {
	URI string `json:"uri"`
}

func (s *server) resources(ctx context.Context, _ *sdk.Call, in resourceInput) (events.ToolResult, error) {
	return request(ctx, s, func(ctx context.Context, session *mcp.ClientSession) (events.ToolResult, error) {
		var r rendering
		if in.URI != "" {
			answer, err := session.ReadResource(ctx, &mcp.ReadResourceParams{URI: in.URI})
			if err != nil {
				return events.ToolResult{}, err
			}
			for _, contents := range answer.Contents {
				r.resource(contents)
			}
			return r.result(), nil
		}
		resources, err := collect(session.Resources(ctx, nil))
		if err != nil {
			return events.ToolResult{}, err
		}
		for _, resource := range resources {
			r.link(resource.URI, resource.Name, resource.Description)
		}
		templates, _ := collect(session.ResourceTemplates(ctx, nil)) // a server need not know of templates
		for _, template := range templates {
			r.link(template.URITemplate, template.Name, template.Description)
		}
		return r.result(), nil
	})
}
