package shell_test

import (
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/gofrs/flock"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

const sandboxed = "--permission-mode=sandbox"

func newSandboxWorld(t testing.TB, replies ...scripted.Reply) *e2e.World {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("these tests are of bubblewrap")
	}
	e2e.Need(t, "nsenter")
	out, err := exec.Command(e2e.Need(t, "bwrap"), "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true").CombinedOutput()
	if err != nil && !e2e.RunsAll() {
		t.Skipf("%s", out)
	}
	return e2e.New(t, replies...)
}

func TestTheSandboxRunsAnyCommandWithinBounds(t *testing.T) {
	t.Parallel()
	w := newSandboxWorld(t, scripted.Calls(
		scripted.Write("new", "x"),
		scripted.Shell("git add new && git commit -qm inside", "touch ~/outside", "cat $(echo secrets)/word", "env", "echo {} > .mcp.json", "git config a.b c"),
	), done)
	w.Write("secrets/word", "swordfish")
	w.Env["AWS_SECRET_ACCESS_KEY"] = "swordfish"

	w.Headless("go", sandboxed, "--disallowedTools", "Read(secrets/**)").Want(0)

	got, request := results(w), w.Model.Requests()[1]
	e2e.Contains(t, request.System, "sandbox")
	e2e.Contains(t, got[2], "Read-only file system", "sandbox.writable")
	e2e.Contains(t, got[3], "Permission denied", "a rule denies")
	e2e.Contains(t, got[5], "renamed")
	e2e.Contains(t, w.Git("log"), "inside")
	if request.Contains("swordfish") || w.Exists("~/outside") || w.Exists(".mcp.json") || w.Exists(".git/config") || w.Exists(".verboo") {
		t.Errorf("%q", got)
	}
}

func TestWorkersBackgroundCommandsAndVerifyAreConfined(t *testing.T) {
	t.Parallel()
	w := newSandboxWorld(t)
	try := func(name string) string { return fmt.Sprintf("touch ~/%s; touch %[1]s", name) }
	w.Model.Add(background(try("background")), scripted.Shell("until test -e background; do sleep 0.01; done"),
		scripted.Call("Agent", scripted.Args{"prompt": "the errand", "isolation": "worktree"}), done)
	w.Model.Thread("the errand", scripted.Shell(try("worker")+"; git add worker && git commit -qm 'by the worker'"), done)
	w.Commit()

	w.Headless("go", sandboxed, "--verify", try("verify")).Want(0)

	e2e.Contains(t, w.Git("log", "--all"), "by the worker")
	if !w.Exists("verify") || w.Exists("~/verify") || w.Exists("~/background") || w.Exists("~/worker") {
		t.Error("a command did not run, or not in the sandbox")
	}
}

func TestTheSandboxClosesWhatAnAgentsFileDenies(t *testing.T) {
	t.Parallel()
	w := newSandboxWorld(t, scripted.Shell("cat $(echo a).txt"), done)
	w.Write("~/.agents/agents/blind.md", "---\nname: blind\ndescription: Reads no text\npermission:\n  read:\n    \"*.txt\": deny\n---\nWork.\n")
	w.Write("a.txt", "swordfish")

	w.Headless("go", sandboxed, "--agent", "blind").Want(0)

	e2e.Contains(t, results(w)[0], "Permission denied")
}

func TestTheSandboxClosesToAFallbackWhatTheFailedAgentWasDenied(t *testing.T) {
	t.Parallel()
	w := newSandboxWorld(t, scripted.Fail(400, "{}"), scripted.Shell("cat $(echo a).txt; echo x > $(echo b).md; touch free"), done)
	w.Write("~/.agents/agents/blind.md", "---\nname: blind\ndescription: Reads no text\npermission:\n  read:\n    \"*.txt\": deny\n---\nWork.\n")
	w.Write("aru.json", `{"agent": {"blind": {"permission": {"edit": {"*.md": "deny"}}}}}`)
	w.Write("~/.agents/agents/mender.md", "---\nname: mender\ndescription: Mends\n---\nMend.\n")
	w.Write(".verboo/hook-chains.json", `{"rules": [{"id": "again", "trigger": {"event": "TaskCompleted", "outcome": "failed"},
		"actions": [{"type": "spawn_fallback_agent", "agentType": "mender"}]}]}`)
	w.Write("a.txt", "swordfish")
	w.Write("b.md", "kept")

	w.Headless("go", sandboxed, "--agent", "blind", "--hook-chains", "--trust-project").Want(0)

	if last := w.Model.Requests()[2]; last.Contains("swordfish") || w.Read("b.md") != "kept" || !w.Exists("free") {
		t.Errorf("the command printed %q", last.LastResult().Text)
	}
	e2e.Contains(t, w.Model.Requests()[2].System, "Mend.")
}

func TestOnlyATrustedSettingOpensAPort(t *testing.T) {
	t.Parallel()
	w := newSandboxWorld(t)
	port := w.Model.URL[strings.LastIndex(w.Model.URL, ":")+1:]
	reach := scripted.Shell("exec 3<> /dev/tcp/127.0.0.1/" + port + `; printf 'GET / HTTP/1.0\r\n\r\n' >&3; cat <&3`)
	w.Model.Add(reach, done, reach, done)
	w.Write(".verboo/settings.json", `{"sandbox": {"ports": [`+port+`]}}`)

	w.Headless("go", sandboxed).Want(0)
	e2e.Contains(t, results(w)[0], "Connection refused", "sandbox.ports")
	w.Headless("go", sandboxed, "--trust-project").Want(0)
	e2e.Contains(t, results(w)[0], "404 Not Found")
}

func TestConfinedProcessesEndWithVerboo(t *testing.T) {
	t.Parallel()
	w := newSandboxWorld(t, scripted.Shell("setsid flock lock sh -c 'touch held; sleep 300' > /dev/null 2>&1 &"), done)
	e2e.Need(t, "flock")
	s := w.Open(sandboxed)
	s.Turn("go")
	e2e.Eventually(t, "the lock", func() bool { return w.Exists("held") })
	e2e.Contains(t, results(w)[0], "left processes running")

	s.Process.Signal(syscall.SIGKILL)

	lock := flock.New(w.Path("lock"))
	defer lock.Close()
	e2e.Eventually(t, "the end of the lock's holder", func() bool { free, _ := lock.TryLock(); return free })
}

func TestWithoutASandboxNothingStarts(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("macOS always has one")
	}
	w := e2e.New(t)
	w.Env["PATH"] = w.Path("~/bin")
	e2e.Contains(t, w.Headless("go", sandboxed).Want(2).Stderr, "Install bubblewrap")

	w.Write("~/bin/bwrap", "#!/bin/sh\necho 'bwrap: no namespaces' >&2; exit 1\n")
	w.Write("~/bin/nsenter", "#!/bin/sh\n")
	e2e.Contains(t, w.Headless("go", sandboxed).Want(2).Stderr, "bwrap: no namespaces")

	w.Settings(`{"sandbox": {"network": "some"}}`)
	e2e.Contains(t, w.Headless("go").Want(2).Stderr, "settings.json:1", `"none" or "all"`)
}

// What the sandbox adds to a whole call is the difference between the two modes.
func BenchmarkBash(b *testing.B) {
	for _, mode := range []string{"bypassPermissions", "sandbox"} {
		b.Run(mode, func(b *testing.B) {
			s := newSandboxWorld(b).Open("--permission-mode", mode)
			call := events.CallRequest{Ref: s.Ref, Name: "Bash", Input: []byte(`{"command": ":"}`)}
			e2e.Must(s, events.Call, call)
			for b.Loop() {
				if result := e2e.Must(s, events.Call, call); result.Text != "(no output)" {
					b.Fatal(result.Text)
				}
			}
		})
	}
}
