// Package pathname completes the paths that users write, and tells where a path lies.
package pathname

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// Expand puts the user's home in place of a leading "~/".
func Expand(home, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(home, rest)
	}
	return path
}

// Absolute is Expand, with a relative path taken from dir. It follows no link.
func Absolute(home, dir, path string) string {
	if path = Expand(home, path); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// Below returns path relative to dir, if it is inside or equal. Both are clean
// and absolute. Any other path is returned as it is.
func Below(dir, path string) (relative string, ok bool) {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	if !ok || rest != "" && rest[0] != '/' {
		return path, false
	}
	return cmp.Or(strings.TrimPrefix(rest, "/"), "."), true
}

// Within reports whether a clean path is dir or lies below it.
func Within(dir, path string) bool {
	_, ok := Below(dir, path)
	return ok
}

// IsWorkTree reports whether dir is the top of a git work tree. A ".git" folder
// with no HEAD does not count.
func IsWorkTree(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, ".git"))
	if err == nil && info.IsDir() {
		_, err = os.Lstat(filepath.Join(dir, ".git", "HEAD"))
	}
	return err == nil
}
