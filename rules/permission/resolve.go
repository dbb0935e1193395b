package permission

import (
	"os"
	"path/filepath"
	"strings"
)

// maxLinks is as many links as Linux follows in one path.
const maxLinks = 40

// Resolve returns the absolute path that the system would reach for path. A
// leading "~" is userHome, and a relative path starts at cwd. Each link is
// followed before a ".." after it, even if it dangles, and the parts that do
// not exist yet are kept as they are.
func Resolve(cwd, userHome, path string) string {
	return follow("/", absolute(cwd, userHome, path))
}

// absolute does not clean the path, since ".." depends on the links before it.
func absolute(cwd, userHome, path string) string {
	switch {
	case userHome != "" && (path == "~" || strings.HasPrefix(path, "~/")):
		return userHome + path[1:]
	case filepath.IsAbs(path):
		return path
	}
	return cwd + "/" + path
}

// follow resolves rest from done, a path that holds no link.
func follow(done, rest string) string {
	for links := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(done, name)
		if name != "" && name != "." && name != ".." && links < maxLinks {
			if target, err := os.Readlink(next); err == nil {
				links++
				next, rest = done, target+"/"+rest
				if filepath.IsAbs(target) {
					next = "/"
				}
			}
		}
		done = next
	}
	return done
}
