package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/internal/proc"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// A job is one command, with all that it started.
type job struct {
	id          string
	group       *proc.Group
	out         *output
	pipe        *os.File
	confinement confinement
	// drained is closed when out has all that the shell itself wrote, and eof
	// when nothing holds the pipe any more.
	drained, eof chan struct{}

	// Only for a job in the background.
	stop context.CancelFunc
	done chan struct{} // closed when nothing of it runs, and end is set
	end  ending
}

// interpreter is the program that runs commands, and its first arguments.
var interpreter = sync.OnceValue(func() []string {
	if bash, err := exec.LookPath("bash"); err == nil {
		return []string{bash, "--norc"} // over ssh it would read ~/.bashrc
	}
	return []string{"/bin/sh"}
})

// unattended keeps programs from waiting for a person. An editor that changes
// nothing makes git refuse an empty message, and accept a prepared one.
func unattended() []string {
	return []string{
		"EDITOR=true", "VISUAL=true", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true",
		"PAGER=cat", "GIT_PAGER=cat", "GIT_TERMINAL_PROMPT=0", "TERM=dumb",
	}
}

func (s *shell) start(ctx context.Context, call *sdk.Call, command string) (*job, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer w.Close()
	cmd := exec.Command(interpreter()[0], interpreter()[1:]...)
	cmd.Args = append(cmd.Args, "-c", "--", command)
	cmd.Dir, cmd.Stdout, cmd.Stderr = call.Cwd, w, w
	confinement, err := s.sandboxes.confine(ctx, call, cmd)
	if err != nil {
		r.Close()
		return nil, whyNotStarted(err, cmd.Dir)
	}
	cmd.Env = append(cmd.Environ(), unattended()...)
	group, err := proc.Start(cmd)
	if err != nil {
		r.Close()
		confinement.hold.Release()
		return nil, whyNotStarted(err, cmd.Dir)
	}
	id := fmt.Sprintf("sh%08x", rand.Uint32())
	j := &job{
		id: id, group: group, out: newOutput(call.Host.Setup.SessionDir(call.SessionID), id), pipe: r, confinement: confinement,
		drained: make(chan struct{}), eof: make(chan struct{}),
	}
	go j.read()
	return j, nil
}

func whyNotStarted(err error, dir string) error {
	if errors.Is(err, syscall.E2BIG) {
		return errors.New("the command is too long for the system: put it in a file with Write, and run that")
	}
	if _, missing := os.Stat(dir); missing != nil {
		return fmt.Errorf("the working folder is gone: %w", missing)
	}
	return fmt.Errorf("start the shell: %w", err)
}

// A chunk holds as much as a pipe does.
type chunk [64 << 10]byte

var chunks = sync.Pool{New: func() any { return new(chunk) }}

// read copies the pipe to the job's output. A deadline on the pipe tells it that
// the shell has exited.
func (j *job) read() {
	buf := chunks.Get().(*chunk)
	defer chunks.Put(buf)
	drained := sync.OnceFunc(func() { close(j.drained) })
	defer drained()
	defer close(j.eof)
	for {
		n, err := j.pipe.Read(buf[:])
		j.out.write(buf[:n])
		if errors.Is(err, os.ErrDeadlineExceeded) {
			// On a busy machine the deadline can pass with output still unread.
			j.out.write(buf[:j.readPending(buf)])
			drained()
		} else if err != nil {
			return
		}
	}
}

// readPending lifts the deadline, and reads what the pipe holds without waiting.
func (j *job) readPending(buf *chunk) (n int) {
	raw, err := j.pipe.SyscallConn()
	if err == nil && j.pipe.SetReadDeadline(time.Time{}) == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), buf[:]) }) // a closed pipe holds nothing
	}
	return max(n, 0)
}

// wait returns when the shell has exited and its output has been read.
func (j *job) wait(ctx context.Context, limit time.Duration) ending {
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	code, err := j.group.Wait(ctx)
	if !closed(j.drained) {
		_ = j.pipe.SetReadDeadline(time.Now().Add(proc.Drain)) // a pipe takes deadlines until it is closed
		<-j.drained
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return ending{fmt.Sprintf("Killed: timeout after %v", limit)}
	case errors.Is(err, context.Canceled):
		return stopped
	case err != nil:
		return ending{err.Error()}
	case code != 0:
		return ending{fmt.Sprintf("Exit code %d", code)}
	default:
		return ending{}
	}
}

// leftRunning reports whether anything outlived the shell.
func (j *job) leftRunning() bool { return j.group.Running() || !closed(j.eof) }

// settles reports whether nothing outlives the shell, or only for a moment, as a
// process does that was just told to end.
func (j *job) settles() bool {
	limit := time.Now().Add(proc.Drain)
	for pause := proc.Drain / 200; j.leftRunning(); pause = min(2*pause, proc.Drain/10) {
		if time.Now().After(limit) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// take returns the output that the model has not seen.
func (j *job) take() string {
	output := j.out.take()
	return lines(output, j.confinement.explain(output))
}

// close releases the pipe, the log and the sandbox's hold.
func (j *job) close() {
	j.pipe.Close()
	<-j.eof
	if note := j.confinement.hold.Release(); note != "" {
		j.out.write([]byte("\n" + note + "\n"))
	}
	j.out.close()
}

// state describes a background job, and is empty for none.
func (j *job) state() string {
	switch {
	case j == nil:
		return ""
	case !closed(j.done):
		return "[Still running]"
	default:
		return "[" + cmp.Or(j.end.failure, "Finished") + "]"
	}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// An ending is how a command ended. The zero value is success.
type ending struct{ failure string }

var stopped = ending{"Stopped before it finished"}

// errorTail is how much output a failure's description holds.
const errorTail = 2000

func (e ending) result(output string) events.ToolResult {
	if e.failure == "" {
		return events.ToolResult{Text: cmp.Or(output, "(no output)")}
	}
	return events.ToolResult{Text: lines(output, e.failure), Error: lines(e.failure, last(output, errorTail))}
}
