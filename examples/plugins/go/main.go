// A verboo plugin with one tool, which tells who last changed some lines, and
// one guard, which has the user approve every forced push.
//
//	go build -o ~/.verboo/plugins/gitcare .
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"regexp"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

func main() { sdk.Serve(plugin()) }

func plugin() *sdk.Plugin {
	return &sdk.Plugin{
		Name:        "gitcare",
		Description: "Blames lines, and asks before a forced push",
		Offers: sdk.Offers{
			Tools: []sdk.Tool{{
				Name:        "Blame",
				Description: "Show the commit, author and date that last changed each of some lines.",
				Touches:     events.Touches{Reads: "file_path"},
				Run:         sdk.Func(blame),
			}},
			Guards: []sdk.Guard{{
				Guard: events.Guard{
					Events: []events.Name{events.PreToolUse},
					Filter: `tool_name == "Bash" && tool_input.command contains "push"`,
				},
				Judge: askBeforeForcing,
			}},
		},
	}
}

type lines struct {
	Path string `json:"file_path"`
	From int    `json:"from" jsonschema:"the first line"`
	To   int    `json:"to" jsonschema:"the last line"`
}

func blame(ctx context.Context, call *sdk.Call, in lines) (events.ToolResult, error) {
	git := exec.CommandContext(ctx, "git", "blame", "--date=short", fmt.Sprintf("-L%d,%d", in.From, in.To), "--", in.Path)
	git.Dir = call.Cwd
	output, err := git.CombinedOutput()
	if err != nil {
		return events.ToolResult{}, fmt.Errorf("git blame: %w: %s", err, output)
	}
	return sdk.Text(string(output))
}

var forcedPush = regexp.MustCompile(`\bgit\b.*\bpush\b.*\s(--force|-\w*f|\+\S)`)

func askBeforeForcing(_ context.Context, _ *sdk.Host, e *events.Event) (events.Verdict, error) {
	var in struct {
		Command string `json:"command"`
	}
	if err := json.Unmarshal(e.ToolInput, &in); err != nil || !forcedPush.MatchString(in.Command) {
		return events.Verdict{}, err
	}
	return events.Verdict{Decision: events.Ask, Reason: "a forced push can destroy other people's commits"}, nil
}
