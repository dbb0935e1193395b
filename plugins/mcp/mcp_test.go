package mcp_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func mockEntry(kind string) string {
	self, _ := os.Executable()
	return fmt.Sprintf(`{"command": %q, "env": {%q: %q, "GIVEN": "${MOCK_TOKEN:-none}"}}`, self, mockVariable, kind)
}

// world has one server, "mock". It is listed once, so that its tools are in the
// first request however slow the machine is.
func world(t *testing.T, entry string) *e2e.World {
	t.Parallel()
	w := e2e.New(t)
	w.Env["MOCK_TOKEN"] = "token-of-the-mock"
	w.Settings(`{"mcpServers": {"mock": ` + entry + `}}`)
	e2e.Contains(t, w.Run("mcp", "list").Stdout, "connected: ")
	return w
}

func call(tool, text string) scripted.Reply {
	return scripted.Call("mcp__mock__"+tool, scripted.Args{"text": text})
}

// run makes the calls one after another, and expects each result to hold a text.
func run(t *testing.T, w *e2e.World, calls []scripted.Reply, wanted ...string) {
	t.Helper()
	w.Model.Add(append(calls, scripted.Say("done"))...)
	if r := w.Headless("go", "--allowedTools", "mcp__mock__*"); r.Code != 0 {
		t.Fatalf("%+v", r)
	}
	requests := w.Model.Requests()
	for i, want := range wanted {
		e2e.Contains(t, requests[len(requests)-len(calls)+i].LastResult().Text, want)
	}
}

func TestSecretsWrittenInAnEntryAreMasked(t *testing.T) {
	written := `"env": {"PGPASSWORD": "hunter2-hunter2", "DB": "postgres://ana:hunter3@db/app", "REGION": "south-america", `
	w := world(t, strings.Replace(mockEntry("plain"), `"env": {`, written, 1))
	run(t, w, []scripted.Reply{call("env", "PGPASSWORD"), call("env", "DB"), call("env", "REGION")}, "<[secret]>", "<[secret]>", "<south-america>")
}

func TestToolsAndResources(t *testing.T) {
	w := world(t, mockEntry("plain"))
	run(t, w, []scripted.Reply{
		call("echo", "hi"), call("look_up", "x"), call("fail", "fly"), call("env", "GIVEN"), call("env", "ANTHROPIC_API_KEY"),
		scripted.Call("mcp__mock__resources", nil), scripted.Call("mcp__mock__resources", scripted.Args{"uri": "mock://motto"}),
		scripted.Call("mcp__mock__resources", scripted.Args{"uri": "mock://none"}),
	}, "echo hi", "echo x", "cannot fly", "<[", "<>", "mock://motto (motto)", "festina lente", "not found")
	requests := w.Model.Requests()
	e2e.Contains(t, requests[0].System, "Mock with care.")
	if last := requests[len(requests)-1]; last.Contains("token-of-the-mock") || !requests[3].LastResult().IsError {
		t.Errorf("a secret was sent, or a failure was not marked: %s", last.Body)
	}
	e2e.Contains(t, w.Run("plugin", "logs", "mcp").Stdout, "mock: a banner")
}

func TestCallsPassTheGate(t *testing.T) {
	w := world(t, mockEntry("plain"))
	w.Model.Add(call("echo", "unasked"), scripted.Say("done"))
	w.Headless("go")
	w.Model.Add(call("echo", "planned"), call("look_up", "planned"), scripted.Say("done"))
	w.Headless("go", "--permission-mode", "plan", "--allowedTools", "mcp__mock__*")
	if got := w.Read("calls"); got != "look.up:planned\n" {
		t.Errorf("the server ran %q", got)
	}
}

func TestPromptIsACommand(t *testing.T) {
	w := world(t, mockEntry("plain"))
	w.Model.Add(scripted.Say("done"))
	w.Headless("/mcp__mock__review a.go speed and size")
	e2e.Contains(t, w.Model.Requests()[0].LastUser(), "Review a.go for speed and size")
	r := w.Headless("/mcp__mock__review")
	e2e.Contains(t, r.Stderr, "<file> [focus]")
}

func TestToolListChanges(t *testing.T) {
	w := world(t, mockEntry("plain"))
	w.Model.Add(call("grow", "sprout"))
	w.Model.Handle(func(r *scripted.Request) scripted.Reply {
		switch {
		case r.LastResult().Text == "echo new":
			return scripted.Say("it grew")
		case slices.Contains(r.Tools, "mcp__mock__sprout"):
			return call("sprout", "new")
		}
		return call("echo", "not yet")
	})
	e2e.Contains(t, w.Headless("go", "--allowedTools", "mcp__mock__*", "--max-turns", "500").Stdout, "it grew")
}

func TestStdioServerComesBack(t *testing.T) {
	w := world(t, mockEntry("plain"))
	afterKill := call("echo", "two")
	afterKill.Before = func(r *scripted.Request) {
		for _, pid := range e2e.PIDs(r.LastResult().Text) {
			_ = syscall.Kill(pid, syscall.SIGKILL)
			e2e.WaitGone(t, pid)
		}
	}
	run(t, w, []scripted.Reply{call("exit", "once"), call("echo", "one"), call("pid", ""), afterKill},
		"outcome is unknown: it exited with code 7", "echo one", "", "echo two")
	if got := w.Read("calls"); got != "exit:once\necho:one\npid:\necho:two\n" {
		t.Errorf("the server ran %q", got)
	}
	if requests := w.Model.Requests(); !requests[4].Extends(requests[0]) {
		t.Error("a restart changed the start of the request")
	}
}

func TestHTTPServerComesBack(t *testing.T) {
	dir := t.TempDir()
	var handler atomic.Pointer[mcp.StreamableHTTPHandler]
	forget := func(*scripted.Request) {
		server := newMock(dir)
		handler.Store(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	}
	forget(nil)
	var cut atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer token-of-the-mock":
			w.WriteHeader(http.StatusUnauthorized)
		case r.Method == http.MethodPost && cut.Swap(false):
			handler.Load().ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		default:
			handler.Load().ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	w := world(t, `{"url": "`+server.URL+`", "headers": {"Authorization": "Bearer ${MOCK_TOKEN}"}}`)
	forgotten, unanswered := call("echo", "two"), call("echo", "three")
	forgotten.Before, unanswered.Before = forget, func(*scripted.Request) { cut.Store(true) }
	run(t, w, []scripted.Reply{call("echo", "one"), forgotten, unanswered, call("echo", "four")},
		"echo one", "echo two", "outcome is unknown", "echo four")
	if got, _ := os.ReadFile(dir + "/calls"); string(got) != "echo:one\necho:two\necho:three\necho:four\n" {
		t.Errorf("the server ran %q", got)
	}
}

// verboo gives up on a mute server after a minute. If it is still connecting
// after a turn, the turn did not wait for it.
func TestSlowServerDoesNotHoldUpTheStart(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Settings(`{"mcpServers": {"mute": ` + mockEntry("mute") + `}}`)
	user := w.Open()
	w.Model.Add(scripted.Say("done"))
	user.Turn("go")
	e2e.Contains(t, user.Submit("/mcp").Output, "connecting")
}

func TestBadServersAreNamed(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Settings(`{"mcpServers": {"broken": ` + mockEntry("broken") + `, "gone": {"command": "no-such-program"},
		"unset": {"url": "${NO_SUCH_URL}"}, "socket": {"type": "ws"}, "off": {"command": "x", "disabled": true}}}`)
	e2e.Contains(t, w.Run("mcp", "list").Stdout,
		"failed: it exited with code 3 (its last words: no database)", `"no-such-program": executable file not found`,
		"the variable NO_SUCH_URL is not set", `its type "ws" is none of`, "disabled")
}

func TestServersEndWithVerboo(t *testing.T) {
	t.Parallel()
	plain := func(t *testing.T) *e2e.World { return world(t, mockEntry("plain")) }
	e2e.LeavesNoProcess(t, plain, call("fork", ""), 3) // the plugin, the server and its child
}

func TestWorkersShareAServer(t *testing.T) {
	w := world(t, mockEntry("plain"))
	w.Model.Thread("the worker's errand", call("pid", "worker"), scripted.Say("done"))
	run(t, w, []scripted.Reply{call("pid", "main"), scripted.Call("Agent", scripted.Args{"description": "errand", "prompt": "the worker's errand"})})
	var pids []string
	for _, e := range w.Events(events.PostToolUse) {
		if e.ToolName == "mcp__mock__pid" {
			pids = append(pids, e.ToolResponse)
		}
	}
	if len(pids) != 2 || pids[0] != pids[1] || e2e.PIDs(pids[0]) == nil {
		t.Errorf("the calls were served by %q", pids)
	}
}

func TestSSE(t *testing.T) {
	mock := newMock(t.TempDir())
	server := httptest.NewServer(mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return mock }, nil))
	t.Cleanup(server.Close)
	w := world(t, `{"type": "sse", "url": "`+server.URL+`"}`)
	run(t, w, []scripted.Reply{call("echo", "hi")}, "echo hi")
}

func TestAddTrustAndRemove(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	self, _ := os.Executable()
	w.Write(".mcp.json", "\uFEFF{\r\n  // ours\r\n  \"mcpServers\": {}\r\n}\r\n")
	add := []string{"mcp", "add", "-s", "project", "-e", mockVariable + "=plain", "mock", "--", self, "--flag"}
	e2e.Contains(t, w.Run(add...).Stdout, "Added mock")
	e2e.Contains(t, w.Read(".mcp.json"), "// ours\r\n", `"--flag"`)
	e2e.Contains(t, w.Run(add...).Stderr, "already")

	untrusted := w.Run("mcp", "list")
	e2e.Contains(t, untrusted.Stdout, "No MCP servers")
	e2e.Contains(t, untrusted.Stderr, ".mcp.json")
	w.Run("trust")
	e2e.Contains(t, w.Run("mcp", "list").Stdout, "connected: 8 tools, 1 prompt, resources")

	e2e.Contains(t, w.Run("mcp", "remove", "mock").Stdout, "Removed mock")
	e2e.Contains(t, w.Run("mcp", "add", "web", "http://127.0.0.1:1/mcp", "-H", "X-Team: core").Stdout, "settings.json")
	e2e.Contains(t, w.Run("mcp", "remove", "web").Stdout, "Removed web")
	if r := w.Run("mcp", "remove", "mock"); r.Code != 2 || strings.Contains(w.Read(".mcp.json"), "mock") {
		t.Errorf("%+v", r)
	}
}

func TestNoServerNoProcess(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	user := w.Open()
	w.Model.Add(scripted.Say("done"))
	user.Turn("go")
	for line := range strings.Lines(user.Submit("/plugins").Output) {
		if strings.HasPrefix(line, "mcp ") {
			e2e.Contains(t, line, "idle")
			return
		}
	}
	t.Error("the plugin is not listed")
}

func TestReferenceServerEverything(t *testing.T) {
	e2e.Need(t, "mcp-server-everything")
	w := world(t, `{"command": "mcp-server-everything"}`)
	run(t, w, []scripted.Reply{
		scripted.Call("mcp__mock__get-sum", scripted.Args{"a": 2, "b": 40}),
		scripted.Call("mcp__mock__get-tiny-image", nil),
		scripted.Call("mcp__mock__resources", nil),
		scripted.Call("mcp__mock__resources", scripted.Args{"uri": "demo://resource/dynamic/text/1"}),
	}, "42", "image", "demo://resource/dynamic/text/{", "Resource 1")
	if !w.Model.Requests()[2].Contains("image/png") {
		t.Error("the image did not reach the model")
	}
	w.Model.Add(scripted.Say("done"))
	w.Headless("/mcp__mock__args-prompt Recife")
	e2e.Contains(t, w.Model.Requests()[5].LastUser(), "Recife")
}

func TestReferenceServerFilesystem(t *testing.T) {
	e2e.Need(t, "mcp-server-filesystem")
	dir := t.TempDir()
	w := world(t, fmt.Sprintf(`{"command": "mcp-server-filesystem", "args": [%q]}`, dir))
	run(t, w, []scripted.Reply{
		scripted.Call("mcp__mock__write_file", scripted.Args{"path": dir + "/a.txt", "content": "olá"}),
		scripted.Call("mcp__mock__read_text_file", scripted.Args{"path": dir + "/a.txt"}),
		scripted.Call("mcp__mock__list_directory", scripted.Args{"path": w.Dir}),
	}, "a.txt", "olá", "denied")
}

func TestHTTPServerThatStartsLaterIsFound(t *testing.T) {
	t.Parallel()
	mock := newMock(t.TempDir())
	server := httptest.NewUnstartedServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return mock }, nil))
	e2e.NoError(t, server.Listener.Close())
	address := e2e.ReserveAddress(t)
	w := e2e.New(t)
	w.Settings(`{"mcpServers": {"mock": {"url": "http://` + address + `"}}}`)
	user := w.Open()
	is := func(state string) func() bool {
		return func() bool { return strings.Contains(user.Submit("/mcp").Output, state) }
	}
	e2e.Eventually(t, "the failure", is("failed"))
	var err error
	server.Listener, err = net.Listen("tcp", address)
	e2e.NoError(t, err)
	server.Start()
	defer server.Close()
	defer user.Close()
	e2e.Eventually(t, "the connection", is("connected: "))
}

func TestOtherProgramsVariablesAreFilledIn(t *testing.T) {
	w := world(t, strings.Replace(mockEntry("plain"), "${MOCK_TOKEN:-none}", "${workspaceFolder}|${CLAUDE_PROJECT_DIR}|${userHome}|${env:HOME}", 1))
	root := w.Project().Root
	run(t, w, []scripted.Reply{call("env", "GIVEN")}, strings.Join([]string{root, root, w.Home, w.Home}, "|"))
}
