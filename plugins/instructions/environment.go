package instructions

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// environment keeps an agent's date, so that a rewrite after midnight does not
// change the prompt and void the provider's cache.
func (p *plugin) environment(_ context.Context, _ *sdk.Host, call events.ContextCall) (string, error) {
	a := p.agents.Of(call.Ref)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.date == "" {
		a.date = time.Now().Format(time.DateOnly)
	}
	repository := "no"
	if slices.ContainsFunc(lineage(call.Cwd), func(dir string) bool { return exists(filepath.Join(dir, ".git")) }) {
		repository = "yes"
	}
	return fmt.Sprintf("Working folder: %s\nGit repository: %s\nPlatform: %s/%s\nDate: %s",
		call.Cwd, repository, runtime.GOOS, runtime.GOARCH, a.date), nil
}

// lineage lists the folders from the file system's root down to dir.
func lineage(dir string) []string {
	if parent := filepath.Dir(dir); parent != dir {
		return append(lineage(parent), dir)
	}
	return []string{dir}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
