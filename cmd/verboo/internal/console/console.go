// Package console prints what verboo's commands have to say.
package console

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/internal/wire"
)

// Print prints text on standard output, as whole lines. On a terminal, control
// characters stay text.
func Print(text string) { printTo(os.Stdout, text) }

// Progress is Print for standard error.
func Progress(text string) { printTo(os.Stderr, text) }

// Say prints a message of verboo's own, on standard error.
func Say(text string) { printTo(os.Stderr, "verboo: "+text) }

func printTo(f *os.File, text string) {
	if text == "" {
		return
	}
	if term.IsTerminal(int(f.Fd())) {
		text = prose.Printable(text)
	}
	fmt.Fprintln(f, strings.TrimSuffix(text, "\n"))
}

// PrintJSON prints v on one line of standard output.
func PrintJSON[T any](v T) error {
	data, err := wire.Marshal(v)
	if err == nil {
		_, err = os.Stdout.Write(append(data, '\n'))
	}
	return err
}
