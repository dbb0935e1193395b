package wide

import (
	"bufio"
	"bytes"
	"strings"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"github.com/verboo-kernel/verboo/internal/e2e"
)

func headless(w *e2e.World, flags ...string) {
	e2e.Contains(w.T, w.Headless("go", flags...).Want(0).Stdout, answer)
}

func served(w *e2e.World, flags ...string) {
	server := w.Start(append([]string{"serve"}, flags...)...)
	e2e.Eventually(w.T, "the server", func() bool { return strings.Contains(server.Stdout()+server.Stderr(), "address.json") })
	id := strings.TrimSpace(w.Run("task", "submit", "go").Want(0).Stdout)
	e2e.Contains(w.T, w.Run("task", "wait", id).Want(0).Stdout, answer)
	server.Signal(syscall.SIGTERM)
	server.Wait()
}

// terminal needs verboo-tui to have been built.
func terminal(w *e2e.World, flags ...string) {
	cmd := w.Command(e2e.Binary(w.T), append([]string{"run", "go"}, flags...)...)
	cmd.Env = append(cmd.Env, "TERM=xterm-256color")
	screen, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 120, Rows: 40})
	e2e.NoError(w.T, err)
	defer screen.Close()
	defer time.AfterFunc(e2e.Limit, func() { _ = cmd.Process.Kill() }).Stop()
	const query = ansi.RequestPrimaryDeviceAttributes // left unanswered, it delays the start and the exit
	var drawn []byte
	answered := false
	// Reading ends in an error, when the terminal is closed.
	for output := bufio.NewReader(screen); err == nil; {
		var next byte
		next, err = output.ReadByte()
		switch drawn = append(drawn, next); {
		case bytes.HasSuffix(drawn, []byte(query)):
			_, _ = screen.WriteString(ansi.PrimaryDeviceAttributes(62)) // verboo may have gone
		case !answered && bytes.HasSuffix(drawn, []byte(answer)):
			answered = true
			e2e.NoError(w.T, cmd.Process.Signal(syscall.SIGTERM))
		}
	}
	_ = cmd.Wait() // reports the signal
	if !answered {
		w.T.Fatalf("the answer was not drawn:\n%.4000q", drawn)
	}
}
