package permission

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/internal/pathname"
)

// A place is where a subject works.
type place struct {
	dir      string // its folder, with no links
	worktree string // the top of that, if it is outside the project's root
}

func (j *Judge) locate(cwd string) place {
	p := place{dir: j.cwd}
	if cwd != "" && cwd != j.givenCwd {
		p.dir = Resolve(j.cwd, j.userHome, cwd)
	}
	if !inside(j.root, p.dir) {
		p.worktree = p.dir
		if top, linked := findRepository(p.dir); linked {
			p.worktree = top
		}
	}
	return p
}

// findRepository returns the top of the work tree that git would use in dir, and
// whether its ".git" is a file. It returns nothing for what may be a bare
// repository: a clone can bring one along, with settings that run programs.
func findRepository(dir string) (top string, linked bool) {
	for ; ; dir = filepath.Dir(dir) {
		if pathname.IsWorkTree(dir) {
			info, err := os.Stat(filepath.Join(dir, ".git"))
			return dir, err == nil && !info.IsDir()
		}
		if dir == filepath.Dir(dir) || exists(filepath.Join(dir, "HEAD")) && exists(filepath.Join(dir, "refs")) {
			return "", false
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// A target is a path that a call reaches.
type target struct {
	// spelled is the path as given and real is where its links lead.
	spelled, real string
}

// target finds a path from dir, which holds no link.
func (h *hearing) target(dir, path string) target {
	full := absolute(dir, h.userHome, path)
	from, rest := "/", full
	for _, known := range []string{dir, h.root} {
		if after, ok := below(known, full); ok {
			from, rest = known, after
			break
		}
	}
	return target{spelled: filepath.Clean(full), real: follow(from, rest)}
}

// twin returns the path in the project's root that one in a worktree stands for.
func (h *hearing) twin(path string) string {
	if rest, ok := below(h.worktree, path); ok && !inside(h.root, path) {
		return filepath.Join(h.root, rest)
	}
	return path
}

// realNames are the names by which a target may be allowed.
func (h *hearing) realNames(t target) []string {
	return slices.Compact([]string{t.real, h.twin(t.real)})
}

// allNames are the names by which a target may be restricted.
func (h *hearing) allNames(t target) []string {
	if t.spelled == t.real {
		return h.realNames(t)
	}
	return append(h.realNames(t), t.spelled, h.twin(t.spelled))
}

func (h *hearing) inProject(path string) bool {
	return inside(h.root, path) || inside(h.worktree, path) || slices.ContainsFunc(h.dirs, func(dir string) bool { return inside(dir, path) })
}

// show returns a path as the user knows it.
func (h *hearing) show(path string) string {
	if rest, ok := below(h.dir, path); ok && rest != "" {
		return rest
	}
	return path
}

// pathRule returns the rule that covers just this path.
func (h *hearing) pathRule(tool string, t target) string {
	spec := "/" + t.real
	if rest, ok := below(h.root, h.twin(t.real)); ok {
		spec = "/" + rest
	}
	spec = escape(spec, globSpecial)
	if trimmed := strings.TrimSpace(spec); trimmed != spec {
		spec = trimmed + strings.Repeat("?", len([]rune(spec[len(trimmed):])))
	}
	return tool + "(" + spec + ")"
}
