package host

import (
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/verboo-kernel/verboo/internal/proctable"
)

// wardenScript keeps the last line that it reads: the sessions that are live.
// Its input ends when the kernel does, however that happens. A shell waits at a
// fraction of the cost of a Go process.
const wardenScript = `while read -r line; do live=$line; done; [ -z "$live" ] || exec "$@" $live`

// A warden sees to it that no process in a plugin's session outlives the kernel,
// even if the kernel is killed and the plugin is frozen.
type warden struct {
	sweeper []string

	mu       sync.Mutex
	shell    *exec.Cmd
	input    io.WriteCloser
	sessions []string
}

// guard starts cmd, which must be set to lead a new session.
func (w *warden) guard(cmd *exec.Cmd) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.shell == nil {
		shell := exec.Command("/bin/sh", append([]string{"-c", wardenScript, "verboo-warden"}, w.sweeper...)...)
		shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		input, err := shell.StdinPipe()
		if err == nil {
			err = shell.Start()
		}
		if err != nil {
			return fmt.Errorf("start the warden: %w", err)
		}
		w.shell, w.input = shell, input
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	w.tell(append(w.sessions, strconv.Itoa(cmd.Process.Pid)))
	return nil
}

// release ends what is left of a session whose leader has exited.
func (w *warden) release(leader int) {
	session := strconv.Itoa(leader)
	Sweep([]string{session})
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tell(slices.DeleteFunc(w.sessions, func(s string) bool { return s == session }))
}

func (w *warden) tell(sessions []string) {
	w.sessions = sessions
	_, _ = fmt.Fprintln(w.input, strings.Join(sessions, " ")) // if the warden was killed, the kernel still sweeps
}

func (w *warden) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.shell != nil {
		_, _ = w.input.Close(), w.shell.Wait()
	}
}

// Sweep kills every process in the sessions with these ids.
func Sweep(sessions []string) {
	killed := map[int]bool{}
	for more := true; more; { // until a pass finds nobody who forked meanwhile
		more = false
		pids, _ := proctable.IDs() // there is nobody to tell
		for _, pid := range pids {
			if sid, err := unix.Getsid(pid); err == nil && !killed[pid] && slices.Contains(sessions, strconv.Itoa(sid)) {
				killed[pid], more = true, true
				_ = unix.Kill(pid, unix.SIGKILL)
			}
		}
	}
}
