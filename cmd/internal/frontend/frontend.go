// Package frontend starts a program that takes over verboo's terminal.
package frontend

import (
	"context"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/verboo-kernel/verboo/internal/wire"
)

// stopLimit is how long a program has to restore the terminal before it is killed.
const stopLimit = 2 * time.Second

// Start runs a command line, and hands it input as JSON on descriptor 3, which
// keeps a token out of the environment. Further files get the next descriptors.
// The program gets SIGTERM when ctx ends. The caller waits for it.
func Start[T any](ctx context.Context, command []string, input T, files ...*os.File) (*exec.Cmd, error) {
	data, err := wire.Marshal(input)
	if err != nil {
		return nil, err
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	go func() {
		defer ours.Close()
		_, _ = ours.Write(data) // a program that does not read it fails by itself
	}()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.ExtraFiles = append([]*os.File{theirs}, files...)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, stopLimit
	return cmd, cmd.Start()
}
