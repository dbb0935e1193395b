package dialog

import (
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/verboo-kernel/verboo/internal/wire"
)

// Show has a program put the dialog on the terminal, and returns the answer.
func (d Dialog) Show(program string) (string, error) {
	question, err := wire.Marshal(d)
	if err != nil {
		return "", err
	}
	theirQuestion, ourQuestion, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer theirQuestion.Close()
	go func() {
		_, _ = ourQuestion.Write(question) // fails only if the program does
		ourQuestion.Close()
	}()
	ourAnswer, theirAnswer, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer ourAnswer.Close()

	cmd := exec.Command(program, Argument)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.ExtraFiles = []*os.File{theirQuestion, theirAnswer}
	err = cmd.Start()
	theirAnswer.Close()
	var answer []byte
	if err == nil {
		answer, _ = io.ReadAll(ourAnswer) // likewise
		err = cmd.Wait()
	}
	if err != nil {
		return "", fmt.Errorf("ask with %s: %w", program, err)
	}
	return string(answer), nil
}
