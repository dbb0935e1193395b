// Package e2e runs the built verboo for tests: in a scratch home and project,
// with a cleared environment, a dummy key and a scripted model on loopback.
package e2e

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/internal/scripted"
	"github.com/verboo-kernel/verboo/kernel/journal"
	"github.com/verboo-kernel/verboo/kernel/project"
)

// Key is the dummy provider key.
const Key = "sk-dummy-0123456789abcdef"

// Bypass is the flag that lets every call run.
const Bypass = "--permission-mode=bypassPermissions"

// Limit bounds every wait.
const Limit = 90 * time.Second

// A World is one user's machine.
type World struct {
	T     testing.TB
	Model *scripted.Server
	// Dir is the project, an empty git repository, and Home the user's home.
	// Commands start in Dir, which a test may change.
	Dir, Home string
	// Env is the whole environment of the commands.
	Env map[string]string
}

// New returns a world whose model gives the replies in order.
func New(t testing.TB, replies ...scripted.Reply) *World {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	NoError(t, err)
	w := &World{T: t, Model: scripted.New(t, replies...), Dir: filepath.Join(root, "project"), Home: filepath.Join(root, "home")}
	w.Env = map[string]string{
		"HOME": w.Home, "PATH": os.Getenv("PATH"), "ANTHROPIC_API_KEY": Key, "ANTHROPIC_BASE_URL": w.Model.URL,
		"GIT_CONFIG_NOSYSTEM": "1", "GORACE": "atexit_sleep_ms=0 halt_on_error=1",
	}
	w.Write("~/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
	w.Write(".git/HEAD", "ref: refs/heads/main\n")
	for _, dir := range []string{".git/objects", ".git/refs/heads"} {
		NoError(t, os.MkdirAll(w.Path(dir), 0o755))
	}
	return w
}

// Path makes a path absolute: in Home if it starts with "~/", else in Dir.
func (w *World) Path(path string) string { return pathname.Absolute(w.Home, w.Dir, path) }

// Write is [WriteFile] at a path of the world.
func (w *World) Write(path, content string) {
	w.T.Helper()
	WriteFile(w.T, w.Path(path), content)
}

// WriteFile makes a file and its folders. One that starts with "#!" is executable.
func WriteFile(t testing.TB, path, content string) {
	t.Helper()
	mode := fs.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	// A child that is forked meanwhile would hold the file open, and it could not be executed.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	NoError(t, os.WriteFile(path, []byte(content), mode))
}

// Read returns a file's content.
func (w *World) Read(path string) string {
	w.T.Helper()
	data, err := os.ReadFile(w.Path(path))
	NoError(w.T, err)
	return string(data)
}

// Exists reports whether there is anything at a path.
func (w *World) Exists(path string) bool {
	_, err := os.Lstat(w.Path(path))
	return err == nil
}

// Settings writes the user's settings.
func (w *World) Settings(json string) { w.Write("~/.verboo/settings.json", json) }

// Command returns a command that runs in the world.
func (w *World) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = w.Dir
	for _, name := range slices.Sorted(maps.Keys(w.Env)) {
		cmd.Env = append(cmd.Env, name+"="+w.Env[name])
	}
	return cmd
}

// Git runs git and returns its output, trimmed.
func (w *World) Git(args ...string) string {
	w.T.Helper()
	out, err := w.Command("git", args...).CombinedOutput()
	if err != nil {
		w.T.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// Commit commits all that is in the project.
func (w *World) Commit() {
	w.T.Helper()
	w.Git("add", "-A")
	w.Git("commit", "-q", "--allow-empty", "-m", "Commit")
}

// Project says where verboo keeps the world's state.
func (w *World) Project() events.Project {
	w.T.Helper()
	p, err := project.Find(w.Dir, func(name string) string { return w.Env[name] })
	NoError(w.T, err)
	return p
}

// Events returns the recorded events with these names, or all, of every session
// and agent, oldest first.
func (w *World) Events(names ...events.Name) (all []events.Event) {
	w.T.Helper()
	dir := journal.StoreOf(w.Project()).Dir
	mains, _ := filepath.Glob(filepath.Join(dir, "*.jsonl"))
	workers, _ := filepath.Glob(filepath.Join(dir, "*", "*.jsonl"))
	for _, path := range append(mains, workers...) {
		_, err := journal.Read(path, 0, func(e *events.Event) bool {
			if len(names) == 0 || slices.Contains(names, e.Name) {
				all = append(all, *e)
			}
			return true
		})
		NoError(w.T, err)
	}
	slices.SortStableFunc(all, func(a, b events.Event) int { return a.Time.Compare(b.Time) })
	return all
}
