package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// A Hold protects, while a command runs, the read-only paths that a mount cannot:
// those that are missing or are links. A nil Hold holds nothing.
type Hold struct {
	// placeholders are empty folders to mount on. Each command locks them, in
	// whichever process, and the last one removes them.
	placeholders []*os.File
	// links holds the other paths, each with its target, or "" if it is missing.
	links map[string]string
}

// placeholderMode tells a placeholder from an empty folder of the user's.
const placeholderMode = fs.ModeSticky | 0o755

// newHold leaves in l.readOnly only what can be mounted.
func newHold(l *layout) (*Hold, error) {
	h := &Hold{links: map[string]string{}}
	var mounts []string
	for _, path := range slices.Compact(slices.Sorted(slices.Values(l.readOnly))) {
		info, err := os.Lstat(path)
		isSettingsFolder := filepath.Dir(path) == l.top && slices.Contains([]string{".verboo", ".claude", ".agents"}, filepath.Base(path))
		switch {
		case isSettingsFolder && (err != nil || isPlaceholder(path, info)):
			folder, err := lockPlaceholder(path)
			if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
				continue // nor can the command make it
			} else if err != nil {
				h.Release()
				return nil, err
			}
			h.placeholders, l.placeholders = append(h.placeholders, folder), append(l.placeholders, path)
		case err != nil || info.Mode()&fs.ModeSymlink != 0:
			h.links[path], _ = os.Readlink(path)
		default:
			mounts = append(mounts, path)
		}
	}
	l.readOnly = mounts
	return h, nil
}

func isPlaceholder(path string, info fs.FileInfo) bool {
	if !info.IsDir() || info.Mode()&fs.ModeSticky == 0 {
		return false
	}
	entries, _ := os.ReadDir(path)
	return len(entries) == 0
}

func lockPlaceholder(path string) (*os.File, error) {
	for {
		if err := os.Mkdir(path, placeholderMode); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		folder, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_SH); err != nil {
			return nil, errors.Join(err, folder.Close())
		}
		if isAt(folder, path) {
			return folder, nil
		}
		folder.Close() // another command removed it just now
	}
}

func isAt(file *os.File, path string) bool {
	opened, _ := file.Stat()
	named, err := os.Lstat(path)
	return err == nil && os.SameFile(opened, named)
}

// makeFiller makes what a command sees in a placeholder. Git passes over it, so
// that "git clean" and "git stash -u" do not try to remove it.
func makeFiller(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600)
}

// Release ends the hold. What has appeared at a protected path is renamed, not
// deleted, since the user may have made it. Release returns a note on that.
func (h *Hold) Release() string {
	if h == nil {
		return ""
	}
	for _, folder := range h.placeholders {
		if syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil && isAt(folder, folder.Name()) {
			_ = syscall.Rmdir(folder.Name()) // it stays if the user has put something in it
		}
		folder.Close()
	}
	var notes []string
	for path, target := range h.links {
		now, err := os.Readlink(path)
		if target != "" && now == target {
			continue
		}
		if err == nil || errors.Is(err, syscall.EINVAL) { // a link, or something else
			notes = append(notes, setAside(path))
		}
		if target != "" && os.Symlink(target, path) == nil {
			notes = append(notes, fmt.Sprintf("[Sandbox: the link %s is protected, and was put back.]", path))
		}
	}
	slices.Sort(notes)
	return strings.Join(notes, "\n")
}

func setAside(path string) string {
	aside := path + ".refused-" + strings.ToLower(rand.Text()[:6])
	if err := os.Rename(path, aside); err != nil {
		return fmt.Sprintf("[Sandbox: commands may not create %s, and it could not be set aside: %v. Tell the user.]", path, err)
	}
	return fmt.Sprintf("[Sandbox: commands may not create %s, so it was renamed to %s.]", path, filepath.Base(aside))
}
