package settings

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/verboo-kernel/verboo/events"
)

const (
	// maxShown is the size of the largest file whose text is kept for a diff.
	maxShown = 256 << 10
	// maxPinned and maxPinnedBytes bound the work that a link to some huge tree can cause.
	maxPinned      = 20000
	maxPinnedBytes = 1 << 30
)

// A pin is what one file held when it was looked at.
type pin struct {
	Digest string `json:"sha256"`
	// Text is the content, or a line about it if it is not short text.
	Text string `json:"text"`
	// Stamp, for a large file, spares reading it again. It holds the time of the
	// inode's last change, which no program can set.
	Stamp string `json:"stamp,omitempty"`
}

// pins are keyed by path within the project.
type pins map[string]pin

func (a pins) equal(b pins) bool {
	return maps.EqualFunc(a, b, func(x, y pin) bool { return x.Digest == y.Digest })
}

// pinProject looks at all that trust covers. It reuses the pins in known of large
// files that have not been touched.
func pinProject(p events.Project, manifests []events.Manifest, layers []layer, known pins) (pins, error) {
	w := pinWalk{root: p.Root, known: known, found: pins{}}
	names := trustFiles(manifests)
	for _, m := range manifests {
		if p.Root != p.UserHome { // there, they are the user's own
			names = append(names, m.PinnedFiles...)
		}
	}
	for _, name := range present(p, names) {
		if err := w.add(name, nil); err != nil {
			return nil, fmt.Errorf("read %s: %w", name, err)
		}
	}
	for _, l := range layers {
		if l.inProject {
			w.found[relative(p, l.File)] = pinText(l.text)
		}
	}
	return w.found, nil
}

func trustFiles(manifests []events.Manifest) (names []string) {
	for _, m := range manifests {
		names = append(names, m.TrustFiles...)
	}
	return names
}

// present keeps the names of the files that the project has. In the home folder,
// those inside verboo's own folder are the user's.
func present(p events.Project, names []string) (found []string) {
	for _, name := range names {
		path := filepath.Join(p.Root, name)
		if _, err := os.Stat(path); !absent(err) && (p.Root != filepath.Dir(p.Home) || !strings.HasPrefix(path, p.Home+"/")) {
			found = append(found, filepath.Clean(name))
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// A pinWalk follows links, as the plugins that read these files do.
type pinWalk struct {
	root         string
	known, found pins
	visited      int
	bytes        int64
}

func (w *pinWalk) add(name string, parents []os.FileInfo) error {
	path := filepath.Join(w.root, name)
	info, err := os.Stat(path)
	if absent(err) { // a link to nothing
		return nil
	} else if err != nil {
		return err
	}
	w.visited, w.bytes = w.visited+1, w.bytes+info.Size()
	switch {
	case w.visited > maxPinned || w.bytes > maxPinnedBytes:
		return fmt.Errorf("too much to trust: over %d files or %d GB", maxPinned, maxPinnedBytes>>30)
	case info.Mode().IsRegular():
		w.found[name], err = pinFile(path, info.Size(), w.known[name])
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is neither a file nor a folder", name)
	case slices.ContainsFunc(parents, func(parent os.FileInfo) bool { return os.SameFile(parent, info) }):
		return nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := w.add(filepath.Join(name, entry.Name()), append(parents, info)); err != nil {
			return err
		}
	}
	return nil
}

func pinFile(path string, size int64, known pin) (pin, error) {
	f, err := os.Open(path)
	if err != nil {
		return pin{}, err
	}
	defer f.Close()
	if size <= maxShown {
		data, err := io.ReadAll(io.LimitReader(f, size))
		return pinText(string(data)), err
	}
	var stat unix.Stat_t
	if err := unix.Fstat(int(f.Fd()), &stat); err != nil {
		return pin{}, err
	}
	stamp := fmt.Sprint(stat.Ino, stat.Size, stat.Ctim.Nano())
	if stamp == known.Stamp {
		return known, nil
	}
	hash := sha256.New()
	_, err = io.Copy(hash, io.LimitReader(f, size))
	digest := hex.EncodeToString(hash.Sum(nil))
	return pin{Digest: digest, Text: describe(size, digest), Stamp: stamp}, err
}

func pinText(text string) pin {
	sum := sha256.Sum256([]byte(text))
	digest := hex.EncodeToString(sum[:])
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		text = describe(int64(len(text)), digest)
	}
	return pin{Digest: digest, Text: text}
}

func describe(size int64, digest string) string {
	return fmt.Sprintf("(binary or large: %d bytes, SHA-256 %s)\n", size, digest)
}
