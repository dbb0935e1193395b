package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"github.com/verboo-kernel/verboo/cmd/verboo/internal/headless"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/kernel"
)

const (
	// A terminal program that dies more than maxRestarts times, each within
	// restartWindow of its start, is given up on.
	maxRestarts   = 3
	restartWindow = time.Minute

	// panicStatus is that of a Go program that has panicked.
	panicStatus = 2

	// resetModes undoes what a dead program may have left on: styles, a hidden
	// cursor, bracketed paste, focus reports and the two extended keyboards.
	resetModes = "\x1b[m\x1b[?25h\x1b[?2004l\x1b[?1004l\x1b[>4m\x1b[<u"
)

// keepTerminal runs verboo's own front end. If it dies, another attaches to the
// session that it had open.
func keepTerminal(ctx context.Context, k *kernel.Kernel, program string, setup events.FrontEndSetup) error {
	input := int(os.Stdin.Fd())
	modes, err := term.GetState(input)
	if err != nil {
		return err
	}
	latest, err := watchSessions(k)
	if err != nil {
		return err
	}
	for deaths := 1; ; deaths++ {
		started := time.Now()
		err := runFrontEnd(ctx, program, setup)
		if _, killed := errors.AsType[*exec.ExitError](err); ctx.Err() != nil || !killed && !errors.Is(err, exit(panicStatus)) {
			return err
		}
		_ = term.Restore(input, modes) // fails if the terminal has gone, as the next start will
		fmt.Print(resetModes, "\r\x1b[J\n")
		if time.Since(started) > restartWindow {
			deaths = 1
		}
		session := latest.Load()
		if session == nil || deaths > maxRestarts {
			return fmt.Errorf("%s died (%s); \"verboo run --continue\" goes on with the session", terminalProgram, err.Error()) // a wrapped exit would not be printed
		}
		fmt.Printf("%s died (%v). The session is intact: starting it again.\n", terminalProgram, err)
		setup.Open.SessionID, setup.Open.Resume, setup.Prompt = *session, true, ""
	}
}

// watchSessions keeps the id of the session that was opened last, until the kernel closes.
func watchSessions(k *kernel.Kernel) (*atomic.Pointer[string], error) {
	conn, err := k.FrontEnd("_keeper")
	if err != nil {
		return nil, err
	}
	var latest atomic.Pointer[string]
	_, err = headless.Subscribe(conn, events.SessionStart, func(e *events.Event) { latest.Store(&e.SessionID) })
	return &latest, errors.Join(err, conn.Flush())
}
