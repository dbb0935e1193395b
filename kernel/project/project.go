// Package project finds the project that a folder belongs to, and where its
// state is kept.
package project

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/internal/usertext"
)

// Find returns the project around cwd, with every link resolved. Its root is
// the git work tree, else the nearest folder with a .verboo of its own, else
// cwd. Find makes Home, but not StateDir, and runs no program.
func Find(cwd string, getenv func(string) string) (events.Project, error) {
	p, err := homes(getenv)
	if err != nil {
		return p, err
	}
	if p.Cwd, err = realPath(cwd); err != nil {
		return p, fmt.Errorf("find the working folder: %w", err)
	}
	p.Root = root(p)
	sum := sha256.Sum256([]byte(repository(p.Root)))
	p.StateDir = filepath.Join(p.Home, "projects", hex.EncodeToString(sum[:8]))
	return p, nil
}

func homes(getenv func(string) string) (p events.Project, err error) {
	p.UserHome, p.Home = getenv("HOME"), getenv("VERBOO_HOME")
	switch {
	case p.UserHome == "" && p.Home == "":
		return p, errors.New("neither HOME nor VERBOO_HOME is set, so verboo has nowhere to keep its state")
	case p.UserHome == "":
		p.UserHome = p.Home
	case p.Home == "":
		p.Home = filepath.Join(p.UserHome, ".verboo")
	default:
		p.Home = pathname.Expand(p.UserHome, p.Home) // a service file or .env leaves "~/" as it is
	}
	if err := os.MkdirAll(p.Home, 0o700); err != nil {
		return p, fmt.Errorf("make verboo's folder (VERBOO_HOME moves it): %w", err)
	}
	// People make the folder by hand, for its settings. One that belongs to
	// somebody else keeps its mode; what verboo makes inside is private anyway.
	if info, err := os.Stat(p.Home); err == nil && info.Mode().Perm() != 0o700 && info.Mode()&os.ModeSticky == 0 {
		_ = os.Chmod(p.Home, 0o700)
	}
	if resolved, err := realPath(p.UserHome); err == nil {
		p.UserHome = resolved
	}
	p.Home, err = realPath(p.Home)
	return p, err
}

func root(p events.Project) string {
	if dir, ok := nearest(p.Cwd, pathname.IsWorkTree); ok {
		return dir
	}
	dir, _ := nearest(p.Cwd, func(dir string) bool {
		own := filepath.Join(dir, ".verboo")
		info, err := os.Stat(own)
		return err == nil && info.IsDir() && dir != p.UserHome && own != p.Home
	})
	return dir
}

// nearest returns the first folder from start upwards that matches, else start.
func nearest(start string, matches func(dir string) bool) (string, bool) {
	for dir := start; ; dir = filepath.Dir(dir) {
		if matches(dir) {
			return dir, true
		}
		if dir == filepath.Dir(dir) {
			return start, false
		}
	}
}

// repository names what all work trees of one repository have in common. A
// linked work tree counts only if the repository points back to it: otherwise
// any unpacked archive could claim another project's memory and trust.
func repository(root string) string {
	dotGit := filepath.Join(root, ".git")
	private := follow(dotGit, "gitdir:")
	if private == "" || follow(filepath.Join(private, "gitdir"), "") != dotGit {
		return root
	}
	common := follow(filepath.Join(private, "commondir"), "")
	if common != filepath.Dir(filepath.Dir(private)) {
		return root
	}
	return strings.TrimSuffix(common, "/.git")
}

// follow returns the real path that one of git's pointer files holds, or "".
func follow(file, prefix string) string {
	text, err := usertext.Read(file)
	if err != nil {
		return ""
	}
	path := strings.TrimSpace(strings.TrimPrefix(text, prefix))
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(file), path)
	}
	path, _ = filepath.EvalSymlinks(path)
	return path
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
