//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"
)

// descendants lists every process under this one. race is a subreaper, so the
// list includes whatever an agent detached.
func descendants() []int {
	entries, _ := os.ReadDir("/proc")
	children := map[int][]int{}
	for _, e := range entries {
		pid, err := strconv.Atoi(e.Name())
		if err != nil {
			continue
		}
		if f := statFields(e.Name()); len(f) > 1 {
			parent, _ := strconv.Atoi(string(f[1]))
			children[parent] = append(children[parent], pid)
		}
	}
	found := children[os.Getpid()]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
	}
	return found
}

// reap ends and collects what an agent left running, which adds its CPU time
// to childCPU and keeps it out of the next run.
func reap() {
	for {
		pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if err == syscall.ECHILD {
			return
		}
		if pid == 0 {
			for _, p := range descendants() {
				_ = syscall.Kill(p, syscall.SIGKILL) // it may have ended
			}
			time.Sleep(time.Millisecond)
		}
	}
}

// childCPU is the user and system time of all collected descendants.
func childCPU() time.Duration {
	var u syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &u) // the arguments are valid
	return time.Duration(u.Utime.Nano() + u.Stime.Nano())
}

// treePSS sums the proportional set size of all descendants, in KiB.
func treePSS() int {
	total := 0
	for _, pid := range descendants() {
		if inVfork(pid) {
			continue
		}
		rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		if _, rest, ok := bytes.Cut(rollup, []byte("\nPss:")); ok {
			n, _ := strconv.Atoi(string(bytes.Fields(rest)[0]))
			total += n
		}
	}
	return total
}

// inVfork spots a child that has not called exec yet and has its parent's very
// address space. Counting it would count the parent twice.
func inVfork(pid int) bool {
	const forkNoExec = 0x40
	self := statFields(strconv.Itoa(pid))
	if len(self) < 22 {
		return true
	}
	if flags, _ := strconv.Atoi(string(self[6])); flags&forkNoExec == 0 {
		return false
	}
	parent := statFields(string(self[1]))
	return len(parent) >= 22 && bytes.Equal(self[20], parent[20])
}

// statFields returns the fields of /proc/pid/stat that follow the name.
func statFields(pid string) [][]byte {
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	return bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
}

// watchPSS samples until the returned function is called, which gives the peak.
func watchPSS() (stop func() int) {
	done, result := make(chan struct{}), make(chan int)
	go func() {
		peak := 0
		for {
			peak = max(peak, treePSS())
			select {
			case <-done:
				result <- peak
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	}()
	return func() int { close(done); return <-result }
}
