package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/internal/usertext"
	"github.com/verboo-kernel/verboo/rules/permission"
)

// gitPaths let git commit, but keep a command from choosing what git will run
// once the user calls it.
type gitPaths struct{ writable, readOnly []string }

func findGit(top string) (g gitPaths) {
	dotGit := filepath.Join(top, ".git")
	info, err := os.Stat(dotGit)
	if err != nil {
		return g
	}
	own := permission.Resolve(top, "", dotGit)
	common := own
	if !info.IsDir() {
		g.readOnly = []string{dotGit}
		own = pointer(dotGit, "gitdir:")
		common = pointer(filepath.Join(own, "commondir"), "")
		super, _, isModule := strings.Cut(own, "/.git/modules/")
		// Any archive can bring such a file, so the repository must own this work tree.
		switch {
		case pointer(filepath.Join(own, "gitdir"), "") == dotGit && common == filepath.Dir(filepath.Dir(own)):
			g.protect(own)
			g.readOnly = append(g.readOnly, filepath.Join(own, "gitdir"))
		case isModule && pathname.Within(super, top):
			common = own
		default:
			return g
		}
		g.writable = []string{common, own}
	}
	g.protect(common)
	if others := filepath.Join(common, "worktrees"); exists(others) {
		g.readOnly = append(g.readOnly, others)
	}
	if hooks := hooksPath(filepath.Join(common, "config")); hooks != "" {
		g.readOnly = append(g.readOnly, permission.Resolve(top, os.Getenv("HOME"), hooks))
	}
	return g
}

// protect adds the hooks and settings in a git folder, and in its submodules'.
func (g *gitPaths) protect(dir string) {
	for _, name := range []string{"hooks", "config", "config.worktree", "commondir"} {
		g.readOnly = append(g.readOnly, filepath.Join(dir, name), permission.Resolve(dir, "", name))
	}
	_ = filepath.WalkDir(filepath.Join(dir, "modules"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || !exists(filepath.Join(path, "HEAD")) {
			return nil
		}
		g.protect(path)
		return fs.SkipDir
	})
}

// pointer returns the real path that one of git's small files holds, or "".
func pointer(file, prefix string) string {
	text, err := usertext.Read(file)
	if err != nil {
		return ""
	}
	return permission.Resolve(filepath.Dir(file), "", strings.TrimSpace(strings.TrimPrefix(text, prefix)))
}

// hooksPath returns core.hooksPath, which tools such as husky point into the project.
func hooksPath(config string) (path string) {
	text, _ := usertext.Read(config)
	for line := range strings.Lines(text) {
		if key, value, _ := strings.Cut(line, "="); strings.EqualFold(strings.TrimSpace(key), "hooksPath") {
			path = strings.Trim(strings.TrimSpace(value), `"`)
		}
	}
	return path
}
