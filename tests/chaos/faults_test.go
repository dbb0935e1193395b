package chaos_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/proctable"
)

type kind string

const (
	killKernel kind = "kernels killed"
	killPlugin kind = "plugins killed"
	cutStream  kind = "streams cut"
	fillDisk   kind = "disks filled"
)

var kinds = []kind{killKernel, killPlugin, cutStream, fillDisk, killPlugin}

// A fault strikes some time after a run's nth request, or after its start if that is 0.
type fault struct {
	kind    kind
	request int
	delay   time.Duration
	// choice picks the plugin, or says whether the disk is freed while verboo runs.
	choice int
}

func faultAt(r *rand.Rand, k kind) fault {
	return fault{k, r.IntN(6), time.Duration(r.ExpFloat64() * float64(15*time.Millisecond)), r.IntN(60)}
}

func (f fault) String() string {
	return fmt.Sprintf("%s %v after request %d", f.kind, f.delay, f.request)
}

// requireIsolation keeps the faults from any disk or process but the session's own.
func (s *session) requireIsolation(t *testing.T) {
	var disk syscall.Statfs_t
	e2e.NoError(t, syscall.Statfs(s.Disk, &disk))
	if os.Getppid() != 1 || os.Getpid() != 2 || int64(disk.Blocks)*int64(disk.Bsize) != diskBytes { //nolint:unconvert // its type depends on the system
		t.Fatal("this is not the namespace that TestChaos makes")
	}
}

// inflict deals the faults as the run gets to them. stop frees the disk, and
// says which were dealt.
func (s *session) inflict(faults []fault, kernel *e2e.Process, progress []chan struct{}) (stop func() []kind) {
	ctx, cancel := context.WithCancel(context.Background())
	struck := make([]bool, len(faults))
	var dealing sync.WaitGroup
	for i, f := range faults {
		dealing.Go(func() {
			select {
			case <-progress[f.request]:
				time.Sleep(f.delay)
				struck[i] = ctx.Err() == nil && s.strike(ctx, f, kernel)
			case <-ctx.Done():
			}
		})
	}
	return func() (dealt []kind) {
		cancel()
		dealing.Wait()
		for i, f := range faults {
			if struck[i] {
				dealt = append(dealt, f.kind)
			}
		}
		return dealt
	}
}

func (s *session) strike(ctx context.Context, f fault, kernel *e2e.Process) bool {
	switch f.kind {
	case killKernel:
		return kernel.Cmd.Process.Kill() == nil
	case killPlugin:
		plugins := slices.DeleteFunc(others(), func(pid int) bool { return !bytes.Contains(commandLine(pid), []byte(" __plugin ")) })
		return len(plugins) > 0 && syscall.Kill(plugins[f.choice%len(plugins)], syscall.SIGKILL) == nil
	case fillDisk:
		if f.choice%3 == 0 {
			brief, cancel := context.WithTimeout(ctx, time.Duration(f.choice)*time.Millisecond)
			defer cancel()
			ctx = brief
		}
		s.fill(ctx)
		return true
	}
	return false // the model cuts its own streams
}

// fill keeps the disk full until ctx ends.
func (s *session) fill(ctx context.Context) {
	ballast, err := os.CreateTemp(s.Disk, "ballast")
	if err != nil {
		s.T.Error(err)
		return
	}
	defer os.Remove(ballast.Name())
	defer ballast.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = ballast.Write(block)
	}
	<-ctx.Done()
}

// others lists the processes in the namespace, but for its first one and the test.
func others() (pids []int) {
	all, _ := proctable.List()
	for _, p := range all {
		if p.ID > os.Getpid() {
			pids = append(pids, p.ID)
		}
	}
	return pids
}

func commandLine(pid int) []byte {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // empty if it has just ended
	return bytes.ReplaceAll(line, []byte{0}, []byte(" "))
}

func (s *session) awaitNoProcess() {
	defer func() {
		for _, pid := range others() {
			s.T.Logf("left: %s", commandLine(pid))
		}
	}()
	e2e.Eventually(s.T, "every process to end", func() bool { return len(others()) == 0 })
}
