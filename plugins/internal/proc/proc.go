// Package proc runs a plugin's child processes, each in a process group of its
// own, so that a child can be ended with all that it started.
//
// Children stay in the plugin's session, which has no terminal. The host ends
// whatever is left in that session when the plugin or the kernel ends.
package proc

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/verboo-kernel/verboo/internal/proctable"
)

const (
	// Drain is how long a child's pipes are still read after it has exited.
	// Something that it left running may hold them open for ever.
	Drain = 100 * time.Millisecond
	// grace is the time between asking and killing. It is well below the second
	// that a cancelled request waits for its reply.
	grace = 300 * time.Millisecond
	poll  = 5 * time.Millisecond
)

// A Group is a child process and all that it started.
type Group struct {
	cmd *exec.Cmd
	// ended is set once the group was seen empty. Its number may then be given
	// to a stranger, so it is never signalled again.
	ended atomic.Bool
}

// Start starts cmd. The caller must call Wait, once, in place of cmd.Wait.
func Start(cmd *exec.Cmd) (*Group, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &Group{cmd: cmd}, nil
}

// Run runs cmd to its end, stops what it left running, and returns as Wait does.
// Stdout and Stderr may be any writers, such as a [Buffer].
func Run(ctx context.Context, cmd *exec.Cmd) (exitCode int, err error) {
	// exec drops what it has not copied when this delay ends, so it is generous.
	cmd.WaitDelay = 10 * Drain
	g, err := Start(cmd)
	if err != nil {
		return -1, err
	}
	defer g.Stop()
	return g.Wait(ctx)
}

// Wait waits for the child itself, and returns its exit code as a shell reports
// it: 128 plus the number of a signal that ended it. If ctx ends first, Wait
// stops the group and returns ctx's cause too. A non-zero code is not an error.
func (g *Group) Wait(ctx context.Context) (exitCode int, err error) {
	stopped := make(chan struct{})
	inTime := context.AfterFunc(ctx, func() {
		g.Stop()
		close(stopped)
	})
	err = g.cmd.Wait()
	if _, exited := errors.AsType[*exec.ExitError](err); exited || errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	if !inTime() {
		<-stopped
		err = context.Cause(ctx)
	}
	g.signal(0)
	return code(g.cmd.ProcessState), err
}

func code(state *os.ProcessState) int {
	if state == nil {
		return -1
	}
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// signal reports whether the group had a member to receive sig.
func (g *Group) signal(sig syscall.Signal) bool {
	if !g.ended.Load() && syscall.Kill(-g.cmd.Process.Pid, sig) != nil {
		g.ended.Store(true)
	}
	return !g.ended.Load()
}

// Running reports whether any process of the group is. A zombie takes signals
// but does not count, unless there is no process table to tell it by.
func (g *Group) Running() bool {
	if !g.signal(0) {
		return false
	}
	members, err := proctable.Members(g.cmd.Process.Pid)
	return err != nil || len(members) > 0
}

// Stop asks the group to end, waits briefly, and kills what remains. It also
// reaches descendants that made groups of their own, as timeout(1) does. It may
// be called at any time, and more than once.
func (g *Group) Stop() {
	if !g.signal(0) {
		return
	}
	groups := living([]int{g.cmd.Process.Pid})
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		for _, group := range groups {
			_ = syscall.Kill(-group, sig) // it may have ended just now
		}
		for limit := time.Now().Add(grace); len(groups) > 0 && time.Now().Before(limit); groups = living(groups) {
			time.Sleep(poll)
		}
	}
}

// living returns those of groups that still have a process, and the groups of
// their descendants. Without a process table, it takes them all to have one.
func living(groups []int) []int {
	table, err := proctable.List()
	if err != nil {
		return groups
	}
	var found []int
	family, own := map[int]bool{}, syscall.Getpgrp()
	for known := -1; known < len(family); {
		known = len(family)
		for _, p := range table {
			if p.Group != own && (slices.Contains(groups, p.Group) || family[p.Parent]) {
				family[p.ID] = true
				found = append(found, p.Group)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
