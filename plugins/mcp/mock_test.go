package mcp_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The test binary is also the stdio server, when it has this variable.
const mockVariable = "MOCK_MCP"

func init() {
	switch os.Getenv(mockVariable) {
	case "":
		return
	case "mute":
		_, _ = io.Copy(io.Discard, os.Stdin)
	case "broken":
		fmt.Fprintln(os.Stderr, "no database")
		os.Exit(3)
	default:
		fmt.Println("a banner, where the protocol allows none")
		fmt.Println(`{"level": "info"}`)
		_ = newMock(".").Run(context.Background(), &mcp.StdioTransport{})
	}
	os.Exit(0)
}

type words struct {
	Text string `json:"text,omitempty"`
}

// newMock returns a server that notes each call in the file "calls" in dir.
func newMock(dir string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "mock"}, &mcp.ServerOptions{Instructions: "Mock with care."})

	add := func(name string, readOnly bool, run func(text string) (string, error)) {
		tool := &mcp.Tool{Name: name, Description: name, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: readOnly}}
		mcp.AddTool(server, tool, func(_ context.Context, _ *mcp.CallToolRequest, in words) (*mcp.CallToolResult, any, error) {
			if calls, err := os.OpenFile(dir+"/calls", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
				fmt.Fprintln(calls, name+":"+in.Text)
				_ = calls.Close()
			}
			text, err := run(in.Text)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, err
		})
	}
	echo := func(text string) (string, error) { return "echo " + text, nil }
	add("echo", false, echo)
	add("look.up", true, echo)
	add("env", true, func(name string) (string, error) { return "<" + os.Getenv(name) + ">", nil })
	add("pid", true, func(string) (string, error) { return fmt.Sprint(os.Getpid()), nil })
	add("fail", false, func(text string) (string, error) { return "", fmt.Errorf("cannot %s", text) })
	add("exit", false, func(string) (string, error) { os.Exit(7); return "", nil })
	add("grow", false, func(name string) (string, error) { add(name, false, echo); return "grown", nil })
	add("fork", false, func(string) (string, error) {
		child := exec.Command("sleep", fmt.Sprint(time.Hour.Seconds()))
		if err := child.Start(); err != nil {
			return "", err
		}
		return fmt.Sprint(os.Getppid(), os.Getpid(), child.Process.Pid), nil
	})
	server.AddPrompt(&mcp.Prompt{Name: "review", Arguments: []*mcp.PromptArgument{{Name: "file", Required: true}, {Name: "focus"}}},
		func(_ context.Context, r *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			text := fmt.Sprintf("Review %s for %s", r.Params.Arguments["file"], r.Params.Arguments["focus"])
			return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: text}}}}, nil
		})
	server.AddResource(&mcp.Resource{URI: "mock://motto", Name: "motto"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: "mock://motto", Text: "festina lente"}}}, nil
	})
	return server
}
