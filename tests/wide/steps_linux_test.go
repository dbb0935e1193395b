package wide

import (
	"fmt"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

const line = "a line of forty bytes, as in some source\n"

// reads makes n files, and a reply for each that reads it.
func reads(w *e2e.World, folder string, n, lines int) (replies []scripted.Reply) {
	for i := range n {
		path := fmt.Sprintf("%s/%d.txt", folder, i)
		w.Write(path, strings.Repeat(line, lines))
		replies = append(replies, scripted.Read(path))
	}
	return replies
}

func readSteps(b *testing.B, run way, settings string, flags ...string) {
	sizes(b, "steps", 30, func(b *testing.B, n int) {
		w := newWorld(b, settings)
		w.Write(".verboo/hook-chains.json", `{"rules": [
			{"id": "tool", "trigger": {"event": "PostToolUseFailure"}, "actions": [{"type": "notify_team"}]},
			{"id": "task", "trigger": {"event": "TaskCompleted", "outcomes": ["failed"]}, "actions": [{"type": "spawn_fallback_agent"}]}]}`)
		measure(b, w, run, reads(w, "src", n, 2), "forty bytes", flags...)
	})
}

// BenchmarkSteps reads a small file in each step.
func BenchmarkSteps(b *testing.B) {
	eachProtocol(b, func(b *testing.B, model string) { readSteps(b, headless, "", model) })
	for _, flag := range []string{"hook-chains", "max-budget-usd=1000", "metrics-file=metrics.prom", "output-format=stream-json"} {
		name, _, _ := strings.Cut(flag, "=")
		b.Run(name, func(b *testing.B) { readSteps(b, headless, "", "--"+flag) })
	}
	b.Run("hooks", func(b *testing.B) {
		const hook = `[{"hooks": [{"type": "command", "command": "true"}]}]`
		readSteps(b, headless, `"hooks": {"PreToolUse": `+hook+`, "PostToolUse": `+hook+`},`)
	})
	b.Run("serve", func(b *testing.B) { readSteps(b, served, "") })
	b.Run("terminal", func(b *testing.B) {
		e2e.Build(b, "./cmd/verboo-tui")
		readSteps(b, terminal, "")
	})
}

// BenchmarkShellSteps runs a command in each step.
func BenchmarkShellSteps(b *testing.B) {
	for _, mode := range []string{"bypassPermissions", "sandbox"} {
		b.Run(mode, func(b *testing.B) {
			if mode == "sandbox" {
				e2e.Need(b, "bwrap")
			}
			sizes(b, "steps", 20, func(b *testing.B, n int) {
				var replies []scripted.Reply
				for i := range n {
					replies = append(replies, scripted.Shell(fmt.Sprintf("echo step %d | tee out.txt", i)))
				}
				measure(b, newWorld(b, ""), headless, replies, fmt.Sprint("step ", n-1), "--permission-mode="+mode)
			})
		})
	}
}

// BenchmarkHistory resumes a session that has read files of 4 KB, and takes 20 steps.
func BenchmarkHistory(b *testing.B) {
	eachProtocol(b, func(b *testing.B, model string) {
		sizes(b, "files", 80, func(b *testing.B, n int) {
			w := newWorld(b, "")
			for batch := range n / 20 {
				w.Model.Add(scripted.Calls(reads(w, fmt.Sprint("old", batch), 20, 100)...))
			}
			w.Model.Add(scripted.Say(answer))
			headless(w, model)
			measure(b, w, headless, reads(w, "src", 20, 2), "forty bytes", model, "--continue")
		})
	})
}
