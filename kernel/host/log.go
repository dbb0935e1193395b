package host

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/kernel/mask"
)

// A log that reaches this size becomes the old one.
const logLimit = 1 << 20

// A log takes what a plugin's process prints.
type log struct {
	path string
	mask *mask.Mask

	mu   sync.Mutex
	last string // line, or the first of a Go panic
}

// LogPath returns the file that holds a plugin's output.
func LogPath(dir, plugin string) string { return filepath.Join(dir, plugin+".log") }

func (h *Host) logOf(plugin string) *log { return &log{path: LogPath(h.LogDir, plugin), mask: h.Mask} }

// Write never fails: a plugin must not stall because its log cannot be kept.
func (l *log) Write(data []byte) (int, error) {
	masked, _ := l.mask.Bytes(data)
	l.mu.Lock()
	defer l.mu.Unlock()
	if text := bytes.TrimSpace(masked); len(text) > 0 && !bytes.HasPrefix([]byte(l.last), []byte("panic:")) {
		l.last = clip.Line(string(text[bytes.LastIndexByte(text, '\n')+1:]), 200)
	}
	if info, err := os.Stat(l.path); err != nil {
		_ = os.MkdirAll(filepath.Dir(l.path), 0o700)
	} else if info.Size() > logLimit {
		_ = os.Rename(l.path, l.path+".old")
	}
	if file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_, _ = file.Write(masked)
		_ = file.Close()
	}
	return len(data), nil
}

// explain adds the plugin's last words to err.
func (l *log) explain(err error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last == "" {
		return err
	}
	return fmt.Errorf("%w (its last words: %s)", err, l.last)
}
