package headless

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/cmd/verboo/internal/console"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/usertext"
)

// idleLimit is how long a pipe may stay silent when there is a prompt without it.
const idleLimit = 3 * time.Second

// WithStdin adds what is piped or redirected into standard input to the prompt.
func WithStdin(ctx context.Context, prompt string) (string, error) {
	if info, err := os.Stdin.Stat(); err != nil || info.Mode()&os.ModeCharDevice != 0 {
		return prompt, nil
	}
	var text string
	var err error
	begun, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		limited := &io.LimitedReader{R: os.Stdin, N: usertext.MaxBytes + 1}
		input := bufio.NewReader(limited)
		_, _ = input.Peek(1) // Decode meets the same error
		close(begun)
		text, err = usertext.Decode(input)
		if limited.N == 0 {
			err = fmt.Errorf("it is larger than %d MB; save it in a file and name that in the prompt", usertext.MaxBytes>>20)
		}
	}()
	if prompt != "" {
		select {
		case <-begun:
		case <-ctx.Done():
		case <-time.After(idleLimit):
			console.Say(fmt.Sprintf("nothing came on standard input in %v, so it is not read; \"< /dev/null\" spares the wait", idleLimit))
			return prompt, nil
		}
	}
	select {
	case <-ended:
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if err != nil {
		return "", events.Errorf(events.CodeInvalid, "read standard input: %v", err)
	}
	if prompt == "" || strings.TrimSpace(text) == "" {
		return prompt + strings.TrimSpace(text), nil
	}
	return prompt + "\n\n" + text, nil
}
