package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/verboo-kernel/verboo/internal/proctable"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

// A Result is how a command ended. Code is -1 after a signal.
type Result struct {
	Stdout, Stderr string
	Code           int
	t              testing.TB
}

// Want ends the test unless the command exited with code.
func (r Result) Want(code int) Result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("exit status %d, want %d\nstdout: %.3000s\nstderr: %.6000s", r.Code, code, r.Stdout, r.Stderr)
	}
	return r
}

// A Process is a running command. It is killed when the test ends.
type Process struct {
	Cmd *exec.Cmd

	t              testing.TB
	stdout, stderr buffer
	ended          chan struct{}
}

type buffer struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.String()
}

// Run runs verboo to its end.
func (w *World) Run(args ...string) Result {
	w.T.Helper()
	return w.Start(args...).Wait()
}

// Headless runs "verboo run -p" to its end.
func (w *World) Headless(prompt string, flags ...string) Result {
	w.T.Helper()
	return w.Run(append([]string{"run", "-p", prompt}, flags...)...)
}

// Tools has the model make the calls in one reply of a headless run, and returns
// the results that it was given.
func (w *World) Tools(calls []scripted.Reply, flags ...string) []scripted.Result {
	w.T.Helper()
	w.Model.Add(scripted.Calls(calls...), scripted.Say("done"))
	if r := w.Headless("go", flags...); r.Code != 3 { // which says that a call lacked approval
		r.Want(0)
	}
	return w.Model.Last().Results()
}

// Start starts verboo.
func (w *World) Start(args ...string) *Process {
	w.T.Helper()
	return w.Launch(w.Command(Binary(w.T), args...))
}

// heedHangUps keeps commands from inheriting an ignored SIGHUP, as they would under nohup.
var heedHangUps = sync.OnceFunc(func() {
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
})

// Launch starts a command from [World.Command], and keeps its output.
func (w *World) Launch(cmd *exec.Cmd) *Process {
	w.T.Helper()
	p := &Process{Cmd: cmd, t: w.T, ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &p.stdout, &p.stderr, 5*time.Second
	heedHangUps()
	NoError(w.T, cmd.Start())
	go func() {
		_ = cmd.Wait() // ProcessState says how
		close(p.ended)
	}()
	w.T.Cleanup(func() {
		all, _ := proctable.List()
		p.Signal(syscall.SIGKILL)
		<-p.ended
		// Plugins that are still on their way out would write to the folders being removed.
		for _, child := range all {
			if child.Parent == cmd.Process.Pid && child.Group == child.ID {
				WaitGone(w.T, child.ID)
			}
		}
		if strings.Contains(p.Stderr(), "DATA RACE") {
			w.T.Error(p.Stderr())
		}
	})
	return p
}

// Stdout returns the output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns the messages so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Signal signals the process, unless it has ended.
func (p *Process) Signal(s syscall.Signal) { _ = p.Cmd.Process.Signal(s) }

// Kill ends the process with SIGKILL, and waits.
func (p *Process) Kill() Result {
	p.Signal(syscall.SIGKILL)
	return p.Wait()
}

// Wait waits for the process to end. One that does not is made to show its stacks.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(Limit):
		p.Signal(syscall.SIGQUIT)
		select {
		case <-p.ended:
		case <-time.After(5 * time.Second):
		}
		p.t.Fatalf("%v did not end\nstdout: %.2000s\nstderr: %s", p.Cmd.Args, p.Stdout(), p.Stderr())
	}
	return Result{p.Stdout(), p.Stderr(), p.Cmd.ProcessState.ExitCode(), p.t}
}

// Alive reports whether a process runs.
func Alive(pid int) bool {
	all, _ := proctable.List()
	return slices.ContainsFunc(all, func(p proctable.Process) bool { return p.ID == pid })
}

// WaitGone waits for the end of a process that is not the test's child.
func WaitGone(t testing.TB, pid int) {
	t.Helper()
	Eventually(t, "the end of a process", func() bool { return !Alive(pid) })
}

// PIDs returns the words of a text that can be process ids.
func PIDs(text string) (pids []int) {
	for word := range strings.FieldsSeq(text) {
		if pid, err := strconv.Atoi(word); err == nil && pid > 1 {
			pids = append(pids, pid)
		}
	}
	return pids
}

// AwaitPID waits until a command has written a line with a process id to a file.
func (w *World) AwaitPID(path string) int {
	w.T.Helper()
	var line string
	Eventually(w.T, "a process id in "+path, func() bool {
		if w.Exists(path) {
			line = w.Read(path)
		}
		return strings.HasSuffix(line, "\n")
	})
	pid, err := strconv.Atoi(strings.TrimSpace(line))
	NoError(w.T, err)
	return pid
}
