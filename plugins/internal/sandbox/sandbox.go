// Package sandbox has the operating system confine commands: with bubblewrap on
// Linux, and with Seatbelt on macOS.
package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/rules/permission"
)

// Settings widen the sandbox.
type Settings struct {
	// Network is "none" or "all".
	Network string `json:"network"`
	// Ports are those of the user's own loopback that commands may reach.
	Ports []uint16 `json:"ports"`
	// Writable are more folders to write in, and Env variables to keep.
	Writable []string `json:"writable"`
	Env      []string `json:"env"`
}

// Check says what is wrong with the settings.
func (s Settings) Check() error {
	switch {
	case s.Network != "" && s.Network != "none" && !s.online():
		return fmt.Errorf(`sandbox.network must be "none" or "all", not %q`, s.Network)
	case slices.Contains(s.Ports, 0):
		return errors.New("sandbox.ports must lie between 1 and 65535")
	case slices.ContainsFunc(s.Writable, func(dir string) bool { return strings.TrimSpace(dir) == "" }):
		return errors.New("sandbox.writable holds an empty name")
	}
	return nil
}

func (s Settings) online() bool { return s.Network == "all" }

// A Sandbox confines the commands of one session, which share its temporary
// folder and its loopback. It is safe for concurrent use.
type Sandbox struct {
	settings Settings
	project  events.Project
	scratch  string
	env      []string
	caches   []string
	hidden   []string
	system   system

	mu      sync.Mutex
	surveys map[string]survey // by folder and roles
}

// A system is an operating system's way to confine a command.
type system interface {
	// prefix returns the program and arguments that run a command within l.
	prefix(l *layout) []string
	close()
}

// New makes a sandbox that keeps its files in scratch, and proves that it works.
// Its commands get env, less credentials. An error says what to install or change.
func New(settings Settings, project events.Project, scratch string, env []string) (_ *Sandbox, err error) {
	s := &Sandbox{settings: settings, project: project, scratch: scratch, surveys: map[string]survey{}}
	if pathname.Within(project.Root, project.UserHome) {
		return nil, fmt.Errorf("the sandbox would let commands write all over your home folder, since the project is %s: start verboo in a project's folder", project.Root)
	}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if err := errors.Join(os.MkdirAll(s.temp(), 0o700), makeFiller(s.filler())); err != nil {
		return nil, fmt.Errorf("make the sandbox's temporary folder: %w", err)
	}
	temp := "/tmp"
	if runtime.GOOS == "darwin" {
		temp = s.temp()
	}
	s.env = append(withoutCredentials(env, settings.Env), "TMPDIR="+temp)
	s.hidden = credentialPaths(project, env)
	s.findCaches(env, temp)
	if runtime.GOOS == "darwin" {
		s.system = seatbelt{settings}
	} else if s.system, err = newBubblewrap(s); err != nil {
		return nil, unavailable(err)
	}
	probe := s.system.prefix(&layout{dir: "/"})
	if err := run(exec.Command(probe[0], append(probe[1:], "/bin/sh", "-c", ":")...)); err != nil {
		return nil, unavailable(err)
	}
	return s, nil
}

func (s *Sandbox) temp() string   { return filepath.Join(s.scratch, "tmp") }
func (s *Sandbox) filler() string { return filepath.Join(s.scratch, "filler") }

func unavailable(cause error) error {
	advice := "Install bubblewrap and util-linux (apt install bubblewrap util-linux, or the same with dnf or pacman). " +
		"They need user namespaces, which a container must be started to allow"
	if runtime.GOOS == "darwin" {
		advice = "It needs " + sandboxExec + ", which does not work inside another sandbox"
	}
	return fmt.Errorf("no sandbox can be had here: %w. %s; see docs/sandbox.md", cause, advice)
}

// run returns what a failed program printed as its error.
func run(cmd *exec.Cmd) error {
	out, err := cmd.CombinedOutput()
	if text := strings.TrimSpace(string(out)); err != nil && text != "" {
		return errors.New(text)
	}
	return err
}

// Confine changes cmd, which has its Dir set, to run in the sandbox under an
// agent's policy. The caller releases the hold when nothing of it runs any more.
func (s *Sandbox) Confine(cmd *exec.Cmd, policy events.Policy) (*Hold, error) {
	l, err := s.layout(cmd.Dir, policy)
	if err != nil {
		return nil, fmt.Errorf("lay out the sandbox: %w", err)
	}
	hold := &Hold{}
	if runtime.GOOS != "darwin" { // Seatbelt can deny a path that does not exist
		if hold, err = newHold(l); err != nil {
			return nil, fmt.Errorf("protect the settings from the sandbox: %w", err)
		}
	}
	prefix := s.system.prefix(l)
	cmd.Path, cmd.Args = prefix[0], slices.Concat(prefix, []string{cmd.Path}, cmd.Args[1:])
	cmd.Env = append(slices.Clip(s.env), "PWD="+l.dir)
	return hold, nil
}

// Close ends the sandbox's network and deletes its files.
func (s *Sandbox) Close() {
	if s.system != nil {
		s.system.close()
	}
	if os.RemoveAll(s.scratch) == nil {
		return
	}
	// Go's module cache, for one, has folders that cannot be written.
	if root, err := os.OpenRoot(s.scratch); err == nil {
		defer root.Close()
		_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = root.Chmod(path, 0o700)
			}
			return nil
		})
	}
	_ = os.RemoveAll(s.scratch) // what stays is deleted with the session
}

// resolve finds a path that the user wrote.
func (s *Sandbox) resolve(path string) string {
	return permission.Resolve(s.project.Root, s.project.UserHome, strings.TrimSpace(path))
}

func withinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return pathname.Within(dir, path) })
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
