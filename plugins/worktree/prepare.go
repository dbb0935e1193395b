package worktree

import (
	"context"
	"fmt"
	"os/exec"
	"time"

	"github.com/verboo-kernel/verboo/internal/worktree"
	"github.com/verboo-kernel/verboo/plugins/internal/proc"
)

const setupLimit = 10 * time.Minute

type settings struct {
	// Copy are gitignore patterns for untracked files that a worktree needs.
	Copy []string `json:"copy"`
	// Setup is a shell command that runs in each new worktree.
	Setup string `json:"setup"`
}

// prepare brings into a new worktree what git does not.
func (s settings) prepare(ctx context.Context, t *worktree.Tree) error {
	names, err := t.Untracked(ctx, s.Copy)
	for i := 0; i < len(names) && err == nil; i++ {
		err = t.Copy(names[i])
	}
	if err != nil {
		return fmt.Errorf("worktree.copy: %w", err)
	}
	if s.Setup == "" {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, setupLimit, fmt.Errorf("timeout after %s", setupLimit))
	defer cancel()
	cmd, output := exec.Command("sh", "-c", s.Setup), &proc.Buffer{Limit: 4000}
	cmd.Dir, cmd.Stdout, cmd.Stderr = t.Path, output, output
	cmd.Env = append(cmd.Environ(), "VERBOO_ORIGIN="+t.Origin)
	code, err := proc.Run(ctx, cmd)
	if err == nil && code != 0 {
		err = fmt.Errorf("exit code %d", code)
	}
	if err != nil {
		return fmt.Errorf("worktree.setup: %w\n%s", err, output)
	}
	return nil
}
