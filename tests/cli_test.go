package tests

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

type outputLine struct {
	Type, Subtype, Result string
	IsError               bool   `json:"is_error"`
	SessionID             string `json:"session_id"`
	Turns                 int    `json:"num_turns"`
	Errors                []string
	Denials               []struct {
		Tool string `json:"tool_name"`
	} `json:"permission_denials"`
}

func outputLines(t *testing.T, stdout string) (lines []outputLine) {
	t.Helper()
	for text := range strings.Lines(stdout) {
		var line outputLine
		if err := json.Unmarshal([]byte(text), &line); err != nil {
			t.Fatalf("%v in %q", err, text)
		}
		lines = append(lines, line)
	}
	return lines
}

func TestEachEndHasItsStatusAndLastLine(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		replies       []scripted.Reply
		flags         []string
		code          int
		subtype, says string
	}{
		"success":    {[]scripted.Reply{scripted.Shell("true"), scripted.Say("Done.")}, nil, 0, "success", ""},
		"provider":   {[]scripted.Reply{scripted.Fail(http.StatusInternalServerError, "down"), scripted.Fail(http.StatusInternalServerError, "down")}, nil, 1, "error_during_execution", "2 attempts"},
		"turn limit": {[]scripted.Reply{scripted.Shell("true"), scripted.Shell("true")}, []string{"--max-turns", "2"}, 1, "error_max_turns", "2 turns"},
		"time limit": {[]scripted.Reply{scripted.Never()}, []string{"--timeout", "0.2"}, 1, "error_during_execution", "timeout"},
		"approval":   {[]scripted.Reply{scripted.Shell("touch x"), scripted.Say("I may not.")}, nil, 3, "success", "--allowedTools"},
		"bad model":  {nil, []string{"--model", "nowhere/x"}, 2, "error_during_execution", "nowhere"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := e2e.New(t, c.replies...)
			w.Settings(`{"providers": {"anthropic": {"maxAttempts": 2}}}`)
			r := w.Headless("go", append(c.flags, "--output-format", "stream-json")...).Want(c.code)
			lines := outputLines(t, r.Stdout)
			last := lines[len(lines)-1]
			if last.Type != "result" || last.Subtype != c.subtype || last.IsError != (c.subtype != "success") || (len(last.Denials) == 1) != (c.code == 3) {
				t.Errorf("the last line: %+v", last)
			}
			e2e.Contains(t, r.Stderr, c.says)
		})
	}
}

func TestStreamJSONHasEveryMessage(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Shell("echo hi"), scripted.Say("Done."))
	lines := outputLines(t, w.Headless("go", "--output-format", "stream-json").Want(0).Stdout)
	var types []string
	for _, line := range lines {
		types = append(types, line.Type)
		if line.SessionID != lines[0].SessionID || line.SessionID == "" {
			t.Errorf("line %+v is of another session", line)
		}
	}
	if got := strings.Join(types, " "); got != "system assistant user assistant result" || lines[4].Result != "Done." || lines[4].Turns != 2 {
		t.Errorf("lines: %+v", lines)
	}
}

func TestStreamJSONTiesEachWorkerToItsOwnCall(t *testing.T) {
	t.Parallel()
	var calls scripted.Reply
	for i := range 8 {
		calls.Calls = append(calls.Calls, scripted.ToolCall{ID: fmt.Sprint("call", i), Name: "Agent", Arguments: fmt.Sprintf(`{"prompt": "job%d"}`, i)})
	}
	w := e2e.New(t, calls, scripted.Say("Done."))
	for i, call := range calls.Calls {
		w.Model.Thread(fmt.Sprint("job", i), scripted.Say("for "+call.ID))
	}
	out := w.Headless("go", "--output-format", "stream-json").Want(0).Stdout
	for _, call := range calls.Calls {
		if !regexp.MustCompile(`"text":"for ` + call.ID + `".*"parent_tool_use_id":"` + call.ID + `"`).MatchString(out) {
			t.Fatalf("the worker of %s names another call:\n%s", call.ID, out)
		}
	}
}

func TestASignalCancelsTheRun(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		w := e2e.New(t, scripted.Never())
		p := w.Start("run", "-p", "go", "--output-format", "json")
		w.Model.WaitRequests(1)
		p.Signal(signal)
		if last := outputLines(t, p.Wait().Want(130).Stdout)[0]; !last.IsError {
			t.Errorf("after %v: %+v", signal, last)
		}
	}
}

func TestUnderNohupARunOutlivesItsTerminal(t *testing.T) {
	t.Parallel()
	held := make(chan struct{})
	w := e2e.New(t, scripted.Reply{Calls: scripted.Shell("true").Calls, Hold: held}, scripted.Say("Done."))
	p := w.Launch(w.Command("nohup", e2e.Binary(t), "run", "-p", "go"))
	w.Model.WaitRequests(1)
	p.Signal(syscall.SIGHUP)
	close(held)
	wantAnswer(t, p.Wait(), "Done.")
}

func TestPipedInputJoinsThePrompt(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Say("Done."))
	cmd := w.Command(e2e.Binary(t), "run", "-p", "review")
	cmd.Stdin = strings.NewReader("\ufeffa diff\r\n")
	w.Launch(cmd).Wait().Want(0)
	if got := w.Model.Requests()[0].LastUser(); got != "review\n\na diff\n" {
		t.Errorf("the prompt is %q", got)
	}
}

func TestAnIdlePipeDoesNotHangTheRun(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Say("Done."))
	idle, other, err := os.Pipe()
	e2e.NoError(t, err)
	defer idle.Close()
	defer other.Close()
	cmd := w.Command(e2e.Binary(t), "run", "-p", "go")
	cmd.Stdin = idle
	e2e.Contains(t, w.Launch(cmd).Wait().Want(0).Stdout, "Done.")
}

func TestBadUsageNamesItsCause(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	for says, args := range map[string][]string{
		"needs a prompt":     {"run", "-p"},
		"unknown flag":       {"run", "--nonsense"},
		"did you mean":       {"sesions"},
		"must be one of":     {"run", "-p", "x", "--permission-mode", "yolo"},
		"length of time":     {"run", "-p", "x", "--timeout", "soon"},
		"no session":         {"run", "-p", "x", "--resume", "abc"},
		"session's id":       {"run", "-p", "x", "--session-id", "../x"},
		"not a terminal":     {"run"},
		"--disallowedTools":  {"run", "-p", "x", "--disallowedTools", "Bash(rm"},
		"no command /nosuch": {"run", "-p", "/nosuch"},
		"quote the prompt":   {"run", "-p", "x", "--allowedTools", "Read", "Edit"},
	} {
		e2e.Contains(t, w.Run(args...).Want(2).Stderr, says)
	}
	w.Settings("\ufeff{\r\n  // a comment\r\n  \"modle\": \"x\",\r\n}")
	e2e.Contains(t, w.Headless("x").Want(2).Stderr, "settings.json:3", `"modle"`)
}

func TestHelpVersionAndCompletions(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	e2e.Contains(t, w.Run("--help").Want(0).Stdout, "sessions", "--permission-mode")
	e2e.Contains(t, w.Run("--version").Want(0).Stdout, "verboo")
	e2e.Contains(t, w.Run("completion", "bash").Want(0).Stdout, "__start_verboo")
	e2e.Contains(t, w.Run("__complete", "run", "--permission-mode", "").Want(0).Stdout, "acceptEdits")
}

func TestAProjectWidensPermissionsOnlyOnceTrusted(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	try := func(code int, flags ...string) e2e.Result {
		t.Helper()
		w.Model.Add(scripted.Shell("touch made"), scripted.Say("Done."))
		return w.Headless("go", flags...).Want(code)
	}
	w.Write(".verboo/settings.json", `{"permissions": {"allow": ["Bash(touch *)"]}}`)
	e2e.Contains(t, try(3).Stderr, "verboo trust")
	try(0, "--trust-project")
	e2e.Contains(t, w.Run("trust").Want(0).Stdout, "Bash(touch *)")
	try(0)
	w.Write(".verboo/settings.json", `{"permissions": {"allow": ["Bash"]}}`)
	try(3)
}
