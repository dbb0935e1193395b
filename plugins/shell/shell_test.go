package shell_test

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func background(command string) scripted.Reply {
	return scripted.Call("Bash", scripted.Args{"command": command, "run_in_background": true})
}

var done = scripted.Say("Done.")

// results returns the texts of all results that the model has seen.
func results(w *e2e.World) (texts []string) {
	requests := w.Model.WaitRequests(2)
	for _, message := range requests[len(requests)-1].Messages {
		for _, result := range message.Results {
			texts = append(texts, result.Text)
		}
	}
	return texts
}

// jobID returns the first job that a request's results name.
func jobID(r *scripted.Request) string {
	return regexp.MustCompile(`sh[0-9a-f]{8}`).FindString(string(r.Body))
}

// script gives the model replies that depend on the first job's id.
func script(w *e2e.World, replies func(id string) []scripted.Reply) {
	w.Model.Handle(func(r *scripted.Request) scripted.Reply { return replies(jobID(r))[len(r.Messages)/2] })
}

func TestFailuresSayWhy(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Calls(scripted.Shell("echo oops >&2; exit 7", "env"), scripted.Call("Bash", scripted.Args{"command": "sleep 300", "timeout": 50})), done)

	w.Headless("go", e2e.Bypass).Want(0)

	failures := w.Events(events.PostToolUseFailure)
	if len(failures) != 2 || failures[0].Error != "Exit code 7\noops" || !strings.Contains(failures[1].Error, "timeout") {
		t.Errorf("%+v", failures)
	}
	if env := results(w)[1]; strings.Contains(env, "ANTHROPIC_API_KEY") || !strings.Contains(env, "HOME=") {
		t.Errorf("the environment is:\n%s", env)
	}
}

func TestAChildThatHoldsThePipeDoesNotHoldTheCall(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Shell("sleep 300 & echo $! > quiet; echo done", "while echo tick; do sleep 0.01; done & echo $! > loud; echo done"), done)

	w.Headless("go", e2e.Bypass).Want(0)

	for _, text := range results(w) {
		e2e.Contains(t, text, "done", "left processes running")
	}
	e2e.WaitGone(t, w.AwaitPID("quiet"))
	e2e.WaitGone(t, w.AwaitPID("loud"))
}

func TestCommandsTakeNoKeysFromTheTerminal(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Shell(`read x; echo "got [$x]"`, "cat /dev/tty", "git commit --allow-empty"), done)
	w.Env["EDITOR"] = "sleep 300; :"
	keyboard, terminal, err := pty.Open()
	e2e.NoError(t, err)
	defer keyboard.Close()
	defer terminal.Close()
	fmt.Fprint(keyboard, "typed\nlater\n")
	cmd := w.Command(e2e.Binary(t), "run", "-p", "go", e2e.Bypass)
	cmd.Stdin, cmd.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}

	w.Launch(cmd).Wait().Want(0)

	got := results(w)
	e2e.Contains(t, got[0], "got []")
	e2e.Contains(t, got[1], "/dev/tty", "Exit code 1")
	e2e.Contains(t, got[2], "empty commit message")
	if w.Model.Requests()[1].Contains("typed\\n") {
		t.Error("a command read the user's keys")
	}
}

func TestHugeOutputIsBounded(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Model.SetWindow(60_000)
	script(w, func(id string) []scripted.Reply {
		return []scripted.Reply{
			scripted.Shell("echo first; seq 100000; yes 'a line of output' | head -c 200000000; echo last",
				`head -c 50000000 /dev/zero | tr '\0' x`, "head -c 1000000 /dev/urandom", "grep VmHWM /proc/$PPID/status"),
			scripted.Call("BashOutput", scripted.Args{"bash_id": id, "filter": "^77777$"}), done,
		}
	})

	w.Headless("go", e2e.Bypass).Want(0)

	got := results(w)
	e2e.Contains(t, got[0], "first", "bytes left out", "last")
	e2e.Contains(t, got[1], "bytes left out")
	e2e.Contains(t, got[2], "binary data")
	e2e.Contains(t, got[4], ": 77777")
	var peakKB int
	if _, err := fmt.Sscanf(got[3], "VmHWM: %d", &peakKB); runtime.GOOS == "linux" && (err != nil || peakKB > 150_000) {
		t.Errorf("the plugin's peak memory: %s", got[3])
	}
	log := fmt.Sprintf("%s/sessions/%s/%s.log", w.Project().StateDir, w.Events()[0].SessionID, jobID(w.Model.Requests()[1]))
	if info, err := os.Stat(log); err != nil || info.Size() != 8<<20 {
		t.Errorf("the log is not capped: %v, %v", info, err)
	}
}

func TestABackgroundCommandIsReadAndStopped(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	script(w, func(id string) []scripted.Reply {
		return []scripted.Reply{
			scripted.Calls(background("echo up; sleep 300 & echo $! > pid; wait"), scripted.Shell("until test -s pid; do sleep 0.01; done")),
			scripted.Call("BashOutput", scripted.Args{"bash_id": id}), scripted.Call("KillShell", scripted.Args{"shell_id": id}), done,
		}
	})

	w.Open(e2e.Bypass).Turn("go")

	e2e.Contains(t, strings.Join(results(w)[2:], "\n"), "up\n", "Still running", "Stopped")
	if e2e.Alive(w.AwaitPID("pid")) {
		t.Error("its child is still running")
	}
}

func TestBackgroundCommandsEndWithVerboo(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*e2e.Session){
		"quit":    func(s *e2e.Session) { s.Close() },
		"hang-up": func(s *e2e.Session) { s.Process.Signal(syscall.SIGHUP) },
		"kill":    func(s *e2e.Session) { s.Process.Signal(syscall.SIGKILL) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := e2e.New(t, background("trap '' TERM HUP; echo $$ > shell; sleep 300 & echo $! > child; wait"), done)
			s := w.Open(e2e.Bypass)
			s.Turn("go")
			shell, child := w.AwaitPID("shell"), w.AwaitPID("child")

			end(s)

			e2e.WaitGone(t, shell)
			e2e.WaitGone(t, child)
		})
	}
}
