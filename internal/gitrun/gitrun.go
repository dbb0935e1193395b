// Package gitrun runs git on verboo's own behalf.
package gitrun

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
)

// Command returns git in dir. It starts no hook and no file monitor that the
// repository names, and drops the variables with which a hook that runs verboo
// would point it at another repository or index.
func Command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	quiet := []string{"--no-optional-locks", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"}
	cmd := exec.CommandContext(ctx, "git", append(quiet, args...)...)
	cmd.Dir = dir
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"}, name)
	})
	return cmd
}

// Output runs a Command. Its error is the first line of git's complaint.
func Output(ctx context.Context, dir string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := Command(ctx, dir, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		line, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n")
		return "", errors.New("git: " + cmp.Or(line, err.Error()))
	}
	return string(out), nil
}
