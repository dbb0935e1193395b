// Package privacy_test shows that verboo contacts nothing but what its user configured.
package privacy_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/creack/pty"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func answer(kind, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", kind)
		fmt.Fprint(w, body)
	}
}

func toolServer() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "notes"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "ping"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, struct{}, error) {
		return nil, struct{}{}, nil
	})
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
}

// configureAll gives every plugin something to do, and returns the calls of a session.
func configureAll(t *testing.T, w *watch) scripted.Reply {
	w.Settings(fmt.Sprintf(`{"fallbackModel": "haiku", "maxBudgetUsd": 50, "providers": {"anthropic": {"maxAttempts": 1}},
		"mcpServers": {"notes": {"type": "http", "url": %q}}, "featureFlags": {"apiHost": %q, "clientKey": "key"},
		"hooks": {"PostToolUse": [{"matcher": "Write", "hooks": [{"type": "command", "command": "true"}]}]}}`,
		w.configure(e2e.Serve(t, toolServer().ServeHTTP)), w.configure(e2e.Serve(t, answer("application/json", `{"features": {}}`)))))
	w.Write(".verboo/team.json", fmt.Sprintf(`{"name": "ops", "members": [{"name": "oncall", "webhook": %q}]}`, w.configure(e2e.Serve(t, answer("text/plain", "ok")))))
	w.Write(".verboo/hook-chains.json", `{"version": 1, "rules": [{"id": "tell", "trigger": {"event": "PostToolUseFailure"}, "actions": [{"type": "notify_team"}]}]}`)
	w.Write(".claude/skills/tidy/SKILL.md", "---\ndescription: Tidies\n---\nTidy up.")
	w.Write("AGENTS.md", "Be brief.")
	w.Commit()
	// What a page or a reply links to must not be fetched.
	page := w.configure(e2e.Serve(t, answer("text/html", `<p>Hello</p><img src="`+e2e.Serve(t, http.NotFound)+`/pixel.png">`)))

	type args = scripted.Args
	call := scripted.Call
	return scripted.Calls(
		scripted.Write("a.txt", "one"),
		call("Edit", args{"file_path": "a.txt", "old_string": "one", "new_string": "two"}),
		scripted.Read("a.txt"),
		call("Glob", args{"pattern": "*"}),
		call("Grep", args{"pattern": "two"}),
		call("TodoWrite", args{"todos": []args{{"content": "Look", "status": "completed"}}}),
		scripted.Shell("false"),
		call("lsp", args{"action": "diagnostics", "file": "*"}),
		call("Skill", args{"skill": "tidy"}),
		call("WebFetch", args{"url": page}),
		call("WebSearch", args{"query": "weather"}),
		call("mcp__notes__ping", nil),
		call("Agent", args{"prompt": "Look around.", "isolation": "worktree"}),
	)
}

func TestAWholeSessionContactsOnlyWhatWasConfigured(t *testing.T) {
	w := newWatch(t)
	w.Model.Add(scripted.Fail(http.StatusServiceUnavailable, "down"), configureAll(t, w))
	w.Model.Handle(func(*scripted.Request) scripted.Reply { return scripted.Say("Done.") })
	run := func(args ...string) e2e.Result { return w.run(append(args, "--trust-project")...).Want(0) }
	run("run", "-p", "Use every tool.", e2e.Bypass, "--hook-chains", "--verify", "true")
	for _, prompt := range []string{"/compact", "/memory", "/undo", "/vibe Direct."} {
		run("run", "-p", prompt, "--continue")
	}
	converseAtATerminal(t, w)
	// The doctor starts each plugin there is, including any that the session did not need.
	e2e.Contains(t, run("doctor").Stdout, "ok      handshakes: ")

	contacts, faults := w.verdict()
	for _, fault := range faults {
		t.Errorf("nobody asked for %s", fault)
	}
	for _, address := range w.configured {
		t.Logf("%s, configured: %d connections", address, contacts[address])
		if contacts[address] == 0 {
			t.Errorf("the watch saw no connection to %s, so it or the session is incomplete", address)
		}
	}
	for _, e := range w.Events(events.ToolRefused) {
		t.Errorf("%s did not run: %s", e.ToolName, e.Error)
	}
}

func converseAtATerminal(t *testing.T, w *watch) {
	e2e.Build(t, "./cmd/verboo-tui")
	before := len(w.Events(events.TaskCompleted))
	cmd := w.command("run", "--trust-project", "Say hello.")
	cmd.Env = append(cmd.Env, "TERM=xterm-256color")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 80, Rows: 24})
	e2e.NoError(t, err)
	defer terminal.Close()
	var closed atomic.Bool
	go func() {
		_, _ = io.Copy(io.Discard, terminal)
		closed.Store(true)
	}()
	e2e.Eventually(t, "a turn at the terminal", func() bool { return len(w.Events(events.TaskCompleted)) > before })
	e2e.Eventually(t, "the terminal to close", func() bool {
		_, _ = terminal.WriteString("\x04")
		return closed.Load()
	})
	_ = cmd.Wait() // the trace is what counts
}

func TestTheWatchCatchesWhatIsPlanted(t *testing.T) {
	w := newWatch(t)
	e2e.Need(t, "getent")
	planted := strings.TrimPrefix(e2e.Serve(t, http.NotFound), "http://")
	w.Settings(fmt.Sprintf(`{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "getent -s files hosts localhost; : >/dev/tcp/%s"}]}]}}`,
		strings.Replace(planted, ":", "/", 1)))
	w.Model.Add(scripted.Say("Done."))
	w.run("run", "-p", "Go.").Want(0)
	_, faults := w.verdict()
	if !slices.Contains(faults, "a connection to "+planted) || !slices.Contains(faults, "a name look-up, through /etc/hosts") {
		t.Errorf("the watch found only %q", faults)
	}
}
