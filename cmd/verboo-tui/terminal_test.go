package main_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image/color"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/proctable"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

const (
	enter, escape, tab, shiftTab = "\r", "\x1b", "\t", "\x1b[Z"
	up, down                     = "\x1b[A", "\x1b[B"
	ctrlC, ctrlD, ctrlG          = "\x03", "\x04", "\x07"
	ctrlO, ctrlT, ctrlU          = "\x0f", "\x14", "\x15"

	idle = "Ask anything"
)

// A terminal is verboo in a pseudo-terminal, as an emulator shows it.
type terminal struct {
	t     testing.TB
	cmd   *exec.Cmd
	pty   *os.File
	ended chan struct{}

	mu      sync.Mutex
	screen  *vt.Emulator
	raw     []byte
	changed chan struct{} // closed and replaced on each write
}

// start runs verboo and waits until its session is open.
func start(t testing.TB, w *e2e.World, args ...string) *terminal {
	term := launch(t, w, 80, 24, args...)
	term.await("% context")
	return term
}

func launch(t testing.TB, w *e2e.World, width, height int, args ...string) *terminal {
	t.Helper()
	return launchOn(t, w, color.Black, width, height, args...)
}

func launchOn(t testing.TB, w *e2e.World, background color.Color, width, height int, args ...string) *terminal {
	t.Helper()
	e2e.Build(t, "./cmd/verboo-tui")
	cmd := w.Command(e2e.Binary(t), args...)
	cmd.Env = append([]string{"TERM=xterm-256color", "COLORTERM=truecolor"}, cmd.Env...)
	file, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
	e2e.NoError(t, err)
	term := &terminal{t: t, cmd: cmd, pty: file, ended: make(chan struct{}), screen: vt.NewEmulator(width, height), changed: make(chan struct{})}
	term.screen.SetBackgroundColor(background)
	go func() { // the emulator blocks until its answers are read, even after verboo has gone
		_, _ = io.Copy(file, term.screen)
		_, _ = io.Copy(io.Discard, term.screen)
	}()
	go func() {
		_, _ = io.Copy(term, file)
		_ = cmd.Wait()
		close(term.ended)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		defer time.AfterFunc(e2e.Limit, func() { _ = cmd.Process.Kill() }).Stop()
		<-term.ended
		file.Close()
		term.screen.InputPipe().(io.Closer).Close()
	})
	return term
}

func (term *terminal) Write(p []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.raw = append(term.raw, p...)
	close(term.changed)
	term.changed = make(chan struct{})
	return term.screen.Write(p)
}

func (term *terminal) press(keys ...string) {
	term.t.Helper()
	if _, err := term.pty.WriteString(strings.Join(keys, "")); err != nil {
		term.t.Fatal(err)
	}
}

func (term *terminal) resize(width, height int) {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.screen.Resize(width, height)
	e2e.NoError(term.t, pty.Setsize(term.pty, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}))
}

// until waits for a condition, which runs with the terminal locked.
func (term *terminal) until(what string, holds func() bool) {
	term.t.Helper()
	for limit := time.After(e2e.Limit); ; {
		term.mu.Lock()
		ok, changed := holds(), term.changed
		term.mu.Unlock()
		if ok {
			return
		}
		select {
		case <-changed:
		case <-limit:
			term.t.Fatalf("waited in vain for %s:\n%s", what, term.text())
		}
	}
}

// await waits until all the texts are on screen at once.
func (term *terminal) await(texts ...string) {
	term.t.Helper()
	term.until(fmt.Sprintf("%q", texts), func() bool {
		screen := term.screen.String()
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(screen, text) })
	})
}

// awaitCursorAfter waits until the real cursor follows a wide character.
func (term *terminal) awaitCursorAfter(wide string) {
	term.t.Helper()
	term.until("the cursor after "+wide, func() bool {
		at := term.screen.CursorPosition()
		cell := term.screen.CellAt(at.X-2, at.Y)
		return !term.screen.CursorHidden() && cell != nil && cell.Content == wide
	})
}

// answer presses a key once the question takes keys, which it shows by a bold "y".
func (term *terminal) answer(key string) {
	term.t.Helper()
	term.until("a question that takes keys", func() bool {
		for y := range term.screen.Height() {
			bar, first := term.screen.CellAt(0, y), term.screen.CellAt(2, y)
			if bar.Content == "┃" && first.Content == "y" && first.Style.Attrs&uv.AttrBold != 0 {
				return true
			}
		}
		return false
	})
	term.press(key)
}

// text is the scrollback and the screen.
func (term *terminal) text() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	var b strings.Builder
	for _, line := range term.screen.Scrollback().Lines() {
		b.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	return b.String() + term.screen.String()
}

// output is all that verboo has written.
func (term *terminal) output() []byte {
	term.mu.Lock()
	defer term.mu.Unlock()
	return bytes.Clone(term.raw)
}

func (term *terminal) children() []proctable.Process {
	all, err := proctable.List()
	e2e.NoError(term.t, err)
	return slices.DeleteFunc(all, func(p proctable.Process) bool { return p.Parent != term.cmd.Process.Pid })
}

// interfaceID finds verboo-tui by its process group: plugins have their own.
func (term *terminal) interfaceID() int {
	for _, p := range term.children() {
		if p.Group == term.cmd.Process.Pid {
			return p.ID
		}
	}
	term.t.Fatal("verboo-tui is not running")
	return 0
}

func (term *terminal) exitCode() int {
	term.t.Helper()
	select {
	case <-term.ended:
	case <-time.After(e2e.Limit):
		term.t.Fatalf("verboo did not end:\n%s", term.text())
	}
	return term.cmd.ProcessState.ExitCode()
}

// streamed is a reply that sends each piece as it gets it, and ends with the channel.
func streamed(pieces <-chan string) scripted.Reply {
	return scripted.Reply{Raw: func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		send := func(kind, fields string) {
			fmt.Fprintf(w, "event: %s\ndata: {\"type\":%q%s}\n\n", kind, kind, fields)
			w.(http.Flusher).Flush()
		}
		send("message_start", `,"message":{"id":"m","role":"assistant","content":[],"usage":{"input_tokens":10}}`)
		send("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`)
		for {
			select {
			case <-r.Context().Done():
				return
			case piece, open := <-pieces:
				if !open {
					send("content_block_stop", `,"index":0`)
					send("message_delta", `,"delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":10}`)
					send("message_stop", "")
					return
				}
				text, _ := json.Marshal(piece)
				send("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":`+string(text)+"}")
			}
		}
	}}
}
