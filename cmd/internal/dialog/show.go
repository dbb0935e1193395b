package dialog

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/verboo-kernel/verboo/cmd/internal/frontend"
)

// Show has a program put the dialog on the terminal, and returns the answer.
func (d Dialog) Show(ctx context.Context, program string) (string, error) {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer ours.Close()
	cmd, err := frontend.Start(ctx, []string{program, Argument}, d, theirs)
	theirs.Close()
	var answer []byte
	if err == nil {
		answer, _ = io.ReadAll(ours) // fails only if the program does
		err = cmd.Wait()
	}
	if err != nil {
		return "", fmt.Errorf("ask with %s: %w", program, err)
	}
	return string(answer), nil
}
