package sandbox

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/internal/pathname"
)

// bubblewrap confines commands with Linux's namespaces.
type bubblewrap struct {
	*Sandbox
	program string
	network *network // nil if commands use the user's
}

func newBubblewrap(s *Sandbox) (system, error) {
	program, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, err
	}
	b := &bubblewrap{Sandbox: s, program: program}
	if !s.settings.online() {
		if b.network, err = newNetwork(program, s.settings.Ports); err != nil {
			return nil, err
		}
	}
	return b, nil
}

func (b *bubblewrap) close() {
	if b.network != nil {
		b.network.close()
	}
}

// prefix leaves out --new-session and --die-with-parent: a command has no
// terminal, and what it leaves running is ended with its process group.
func (b *bubblewrap) prefix(l *layout) (args []string) {
	if b.network != nil {
		args = b.network.enter()
	}
	args = append(args, b.program, "--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL",
		"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
	m := b.mounts(l)
	paths := slices.Sorted(maps.Keys(m)) // a folder comes before what is in it
	var last []string
	for _, path := range paths {
		switch m[path] {
		case writable:
			args = append(args, "--bind", path, path)
		case readOnly:
			args = append(args, "--ro-bind-try", path, path)
		case placeholder:
			args = append(args, "--ro-bind", b.filler(), path)
		case private:
			args = append(args, "--bind", b.temp(), path)
		case empty:
			args = append(args, "--tmpfs", path)
		case hiddenFile: // a device cannot be opened through a plain bind
			args = append(args, "--ro-bind", "/dev/null", path)
		case hiddenFolder:
			// If it could be entered, git would take its files for deleted.
			mode := "0000"
			if slices.ContainsFunc(paths, func(other string) bool { return other != path && pathname.Within(path, other) }) {
				mode = "0111"
			}
			args, last = append(args, "--perms", mode, "--tmpfs", path), append(last, "--remount-ro", path)
		}
	}
	return slices.Concat(args, last, []string{"--chdir", l.dir, "--"})
}

// A view is how a path looks from inside.
type view int

const (
	readOnly view = iota
	writable
	placeholder
	private
	empty
	hiddenFile
	hiddenFolder
)

type mounts map[string]view

// at returns the view that a path has from the nearest mount.
func (m mounts) at(path string) view {
	for ; path != "/" && path != "."; path = filepath.Dir(path) {
		if v, ok := m[path]; ok {
			return v
		}
	}
	return readOnly
}

func (b *bubblewrap) mounts(l *layout) mounts {
	m := mounts{"/tmp": private}
	for _, dir := range []string{"/run", "/var/tmp"} { // services listen there
		if exists(dir) {
			m[b.resolve(dir)] = empty
		}
	}
	for _, path := range []string{b.resolve("/etc/resolv.conf"), "/run/current-system"} { // the last is NixOS's /usr
		if m.at(path) == empty && exists(path) {
			m[path] = readOnly
		}
	}
	for _, path := range slices.Concat(l.writable, []string{b.project.Root, b.project.UserHome}) {
		if rest, ok := strings.CutPrefix(path, "/tmp/"); ok { // keep the way there, where no command can replace it
			first, _, _ := strings.Cut(rest, "/")
			m["/tmp/"+first] = readOnly
		}
	}
	for v, paths := range [][]string{readOnly: l.readOnly, writable: l.writable, placeholder: l.placeholders} {
		for _, path := range paths {
			if view(v) != writable || !slices.Contains(l.readOnly, path) {
				m[path] = view(v)
			}
		}
	}
	// A read-only mount does not keep a program from connecting to a socket.
	sockets := slices.DeleteFunc(listeningSockets(), func(path string) bool { return m.at(path) != readOnly })
	for _, path := range slices.Sorted(slices.Values(slices.Concat(l.hidden, sockets))) {
		info, err := os.Stat(path)
		if err != nil {
			continue
		}
		switch path = b.resolve(path); {
		case m.at(path) > writable:
		case info.IsDir():
			m[path] = hiddenFolder
		default:
			m[path] = hiddenFile
		}
	}
	m.pin()
	return m
}

// pin mounts the writable folders above each protected path on themselves, so
// that a command cannot move the path away by renaming one of them.
func (m mounts) pin() {
	for _, path := range slices.Collect(maps.Keys(m)) {
		for dir := filepath.Dir(path); m[path] != writable && dir != "/" && m.at(dir) == writable; dir = filepath.Dir(dir) {
			m[dir] = writable
		}
	}
}

// listeningSockets returns the paths at which the user's services take connections.
func listeningSockets() (paths []string) {
	table, _ := os.ReadFile("/proc/net/unix")
	for line := range strings.Lines(string(table)) {
		if _, path, ok := strings.Cut(strings.TrimSuffix(line, "\n"), " /"); ok {
			paths = append(paths, "/"+path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
