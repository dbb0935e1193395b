// Verboo-tui is verboo's terminal interface. "verboo run" starts it, and it is
// only a client of the bus: the session outlives it.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	tea "charm.land/bubbletea/v2"
	"github.com/nats-io/nats.go"

	"github.com/verboo-kernel/verboo/cmd/internal/dialog"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/app"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/keyboard"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	setupDescriptor  = 3
	answerDescriptor = 4
	framesPerSecond  = 120 // a key waits for at most one frame
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "verboo:", look.Clean(err.Error()))
		if errors.Is(err, tea.ErrProgramPanic) {
			os.Exit(2) // as after any panic, so that verboo starts it again
		}
		os.Exit(1)
	}
}

func run() error {
	if len(os.Args) == 2 && os.Args[1] == dialog.Argument {
		return runDialog()
	}
	var setup events.FrontEndSetup
	if err := readSetup(&setup); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	conn, err := wire.Connect(setup.Bus, nats.ClosedHandler(func(*nats.Conn) { cancel(wire.ErrGone) }))
	if err != nil {
		return err
	}
	model := app.New(ctx, setup, sdk.NewClient(conn))
	if err := show(ctx, model); ctx.Err() != nil {
		return errors.New("the connection to the session was lost")
	} else if err != nil {
		return err
	}
	session, err := model.Leave(ctx)
	if session != "" {
		fmt.Printf("\nTo go on from here: verboo run --resume %s\n", session)
	}
	return err
}

func runDialog() error {
	var asked dialog.Dialog
	if err := readSetup(&asked); err != nil {
		return err
	}
	d := app.NewDialog(asked)
	if err := show(context.Background(), d); err != nil {
		return err
	}
	_, err := os.NewFile(answerDescriptor, "answer").WriteString(d.Answer)
	return err
}

func readSetup[T any](setup *T) error {
	file := os.NewFile(setupDescriptor, "setup")
	data, err := io.ReadAll(file)
	if err != nil || wire.Unmarshal(data, setup) != nil {
		return errors.New(`verboo-tui is started by verboo: type "verboo"`)
	}
	return file.Close()
}

func show(ctx context.Context, model tea.Model) error {
	_, err := tea.NewProgram(model, tea.WithContext(ctx), tea.WithInput(&keyboard.Keyboard{File: os.Stdin}), tea.WithFPS(framesPerSecond)).Run()
	return err
}
