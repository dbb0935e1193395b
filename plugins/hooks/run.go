package hooks

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"strings"

	"github.com/verboo-kernel/verboo/plugins/internal/proc"
)

const (
	projectVariable = "CLAUDE_PROJECT_DIR"
	// maxOutput has room for the updatedInput of a large Write.
	maxOutput = 8 << 20
	// maxText bounds what one hook tells the model or the user.
	maxText = 10_000
)

// A result is how a hook's process ended.
type result struct {
	code           int
	stdout, stderr string
	// err is set if the hook could not start, timed out or crashed.
	err error
}

// run leaves alone what the hook starts in the background, unless it times out.
// The host ends those processes with the plugin.
func (h *hook) run(ctx context.Context, root, cwd string, input []byte) result {
	ctx, cancel := context.WithTimeoutCause(ctx, h.timeout(), fmt.Errorf("it hit its timeout of %v", h.timeout()))
	defer cancel()
	stdout, stderr := &proc.Buffer{Limit: maxOutput}, &proc.Buffer{Limit: maxText}
	cmd := h.command(root)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = cwd, bytes.NewReader(input), stdout, stderr, 10*proc.Drain
	cmd.Env = append(cmd.Environ(), projectVariable+"="+root)
	group, err := proc.Start(cmd)
	if err != nil {
		return result{err: fmt.Errorf("it could not start: %w", err)}
	}
	var r result
	r.code, r.err = group.Wait(ctx)
	r.stdout, r.stderr = strings.TrimSpace(strings.TrimPrefix(stdout.String(), "\ufeff")), strings.TrimSpace(stderr.String())
	switch { // by the codes that a shell reports
	case r.err != nil:
	case r.code == 126 || r.code == 127:
		r.err = fmt.Errorf("it could not start (exit code %d)", r.code)
	case r.code > 128 && r.code <= 128+64:
		r.err = fmt.Errorf("it crashed (signal %d)", r.code-128)
	}
	return r
}

func (h *hook) command(root string) *exec.Cmd {
	if h.Args == nil {
		shell, _ := exec.LookPath("bash") // many hooks count on its syntax
		return exec.Command(cmp.Or(shell, "sh"), "-c", h.Command)
	}
	expand := strings.NewReplacer("${"+projectVariable+"}", root).Replace
	cmd := exec.Command(expand(h.Command))
	for _, arg := range h.Args {
		cmd.Args = append(cmd.Args, expand(arg))
	}
	return cmd
}
