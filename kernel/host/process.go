package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// A process is go-plugin's runner for a plugin. Unlike the stock one it gives
// the plugin a session of its own with no terminal and no input, sees its exit
// even if a child keeps its pipes open, and then ends all that the session holds.
type process struct {
	command   []string
	env       []string
	socketDir string
	warden    *warden
	log       *log
	exited    func(cause error)

	stdout, stderr *os.File

	mu        sync.Mutex
	cmd       *exec.Cmd
	killed    bool
	done      chan struct{}
	firstLine string
}

func (p *process) Start(context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.killed {
		return errStopped
	}
	stdout, childOut, err := os.Pipe()
	if err != nil {
		return err
	}
	defer childOut.Close()
	stderr, childErr, err := os.Pipe()
	if err != nil {
		return errors.Join(err, stdout.Close())
	}
	defer childErr.Close()
	p.stdout, p.stderr = stdout, stderr

	cmd := exec.Command(p.command[0], p.command[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = p.env, childOut, childErr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := p.warden.guard(cmd); err != nil {
		p.closePipes()
		return err
	}
	p.cmd, p.done = cmd, make(chan struct{})
	go func() {
		_ = cmd.Wait() // ProcessState says how
		p.warden.release(cmd.Process.Pid)
		p.exited(p.log.explain(fmt.Errorf("it ended with %s", cmd.ProcessState)))
		close(p.done)
	}()
	return nil
}

func (p *process) closePipes() {
	_, _ = p.stdout.Close(), p.stderr.Close()
}

func (p *process) kill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.killed = true
	if p.cmd != nil {
		_ = p.cmd.Process.Kill() // fails only if it has ended
	}
}

func (p *process) wait() {
	if p.pid() != 0 {
		<-p.done
	}
}

func (p *process) pid() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cmd == nil {
		return 0
	}
	return p.cmd.Process.Pid
}

func (p *process) Wait(context.Context) error {
	p.wait()
	p.closePipes()
	return nil
}

func (p *process) Kill(context.Context) error { p.kill(); return nil }
func (p *process) Stdout() io.ReadCloser      { return p.greeting(p.untilExit(p.stdout)) }
func (p *process) Name() string               { return p.command[0] }
func (p *process) ID() string                 { return strconv.Itoa(p.pid()) }

// Stderr gives go-plugin only the end of the output, since it would parse and
// write each line by itself.
func (p *process) Stderr() io.ReadCloser {
	empty, end := io.Pipe()
	go func() {
		defer end.Close()
		p.log.take(p.untilExit(p.stderr))
	}()
	return empty
}

// untilExit bounds reads of a pipe that a process which left the session may hold open.
func (p *process) untilExit(pipe *os.File) io.ReadCloser {
	go func() {
		<-p.done
		_ = pipe.SetReadDeadline(time.Now().Add(100 * time.Millisecond)) // fails if it is closed already
	}()
	return pipe
}

func (*process) Diagnose(context.Context) string { return "" }

func (*process) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (*process) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}
