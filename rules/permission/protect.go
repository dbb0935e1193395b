package permission

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// isSecret reports whether a path is a file of secrets, or would be if it existed.
func isSecret(path string) bool {
	named := HasSecretName(path)
	if !named && filepath.Ext(path) != "" {
		return false
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return named && (err != nil || !info.IsDir()) // a Python environment may be called .env
	}
	return named || startsLikeKey(path)
}

// isSecret also counts a link that is named as a file of secrets.
func (t target) isSecret() bool {
	return isSecret(t.real) || t.spelled != t.real && HasSecretName(t.spelled) && isSecret(t.spelled)
}

// HasSecretName reports whether a path is named as files of secrets are.
func HasSecretName(path string) bool {
	dir, name := filepath.Split(strings.ToLower(path))
	switch filepath.Ext(name) {
	case ".example", ".sample", ".template", ".dist", ".pub":
		return false
	case ".env", ".envrc", ".key", ".p12", ".pfx", ".ppk", ".jks", ".keystore":
		return true
	case ".pem":
		return name != "cacert.pem"
	}
	if strings.HasSuffix(dir, "/.ssh/") {
		return name != "config" && name != "known_hosts"
	}
	stem, _, _ := strings.Cut(name, ".")
	return strings.Contains(name, ".env.") || strings.HasPrefix(name, ".env-") || strings.HasPrefix(name, ".env_") || name == ".env~" ||
		slices.Contains([]string{"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"}, strings.TrimSuffix(stem, "_sk")) ||
		name == "environ" && strings.HasPrefix(dir, "/proc/")
}

func startsLikeKey(path string) bool {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, 64)
	n, _ := file.Read(start)
	return bytes.HasPrefix(bytes.TrimSpace(start[:n]), []byte("-----BEGIN ")) && bytes.Contains(start[:n], []byte("PRIVATE KEY"))
}

// settingsNames are the files and folders, at any depth, that can make a program
// run or widen a permission. Git's comes first.
var settingsNames = []string{".git", ".verboo", ".claude", ".claude.json", ".agents", ".aru", "aru.json", "aru.local.json", ".mcp.json"}

// settingsFiles may be links, though their folder is not.
var settingsFiles = []string{".verboo/settings.json", ".verboo/settings.local.json", ".claude/settings.json", ".claude/settings.local.json"}

func hasSettingsName(path string) bool {
	for name := range strings.SplitSeq(strings.ToLower(path), "/") {
		if slices.Contains(settingsNames, name) {
			return true
		}
	}
	return false
}

// SettingsPaths returns where the settings in a work tree lie: by name, and
// where links among them lead. They need not exist.
func SettingsPaths(top string) (paths []string) {
	for _, name := range slices.Concat(settingsNames[1:], settingsFiles) {
		path, target := filepath.Join(top, name), follow(top, name)
		if !strings.Contains(name, "/") {
			paths = append(paths, path)
		}
		if target != path {
			paths = append(paths, target)
		}
	}
	return paths
}

// findSettings lists the protected paths that their names do not give away:
// those that plugins declare, and those that settings are links to.
func (j *Judge) findSettings() (paths []string) {
	for _, name := range slices.Concat(settingsNames, settingsFiles, []string{".git/hooks", ".git/config"}) {
		for _, start := range []string{j.root, j.userHome} {
			if path := follow(start, name); path != filepath.Join(start, name) {
				paths = append(paths, path)
			}
		}
	}
	for _, name := range j.protected {
		paths = append(paths, filepath.Join(j.root, name), follow(j.root, name))
	}
	return append(paths, follow(j.home, "settings.json"))
}

// isSettings reports whether writing to a path changes git's data or settings.
func (h *hearing) isSettings(path string) bool {
	// A project or worktree may itself lie in verboo's home, or in a .claude folder.
	top := "/"
	for _, dir := range []string{h.root, h.worktree} {
		if inside(dir, path) && len(dir) > len(top) {
			top = dir
		}
	}
	rest, _ := below(top, path)
	twin := strings.ToLower(h.twin(path))
	return hasSettingsName(rest) || inside(h.home, path) && !inside(h.home, top) ||
		slices.ContainsFunc(h.settings(), func(dir string) bool { return inside(strings.ToLower(dir), twin) })
}

// namesSecret reports whether a rule that covers a secret is meant for one, as
// Read(.env) is and Read(**) is not.
func (r *rule) namesSecret(names []string) bool {
	if r.glob != "" {
		return HasSecretName(r.glob)
	}
	return slices.ContainsFunc(r.bases, func(base string) bool { return slices.Contains(names, base) })
}

// namesSettings is the same for settings.
func (h *hearing) namesSettings(r *rule) bool {
	return hasSettingsName(r.glob) || slices.ContainsFunc(r.bases, h.isSettings)
}
