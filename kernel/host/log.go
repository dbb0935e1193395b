package host

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/kernel/mask"
)

const (
	// A log that reaches this size becomes the old one.
	logLimit = 1 << 20
	panicked = "panic:"
)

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
	if text := bytes.TrimSpace(masked); len(text) > 0 && !strings.HasPrefix(l.last, panicked) {
		var line []byte
		for line = range bytes.Lines(text) {
			if bytes.HasPrefix(line, []byte(panicked)) {
				break
			}
		}
		l.last = clip.Line(string(bytes.TrimSpace(line)), 200)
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

// take logs all of output, in batches, so that a flood is cheap, and of whole
// lines, so that no secret is cut in two and missed by the mask.
func (l *log) take(output io.Reader) {
	const longest = bufio.MaxScanTokenSize
	batches := bufio.NewScanner(output)
	batches.Buffer(make([]byte, longest), longest)
	batches.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := bytes.LastIndexByte(data, '\n') + 1
		if atEOF || end == 0 && len(data) == longest {
			end = len(data)
		}
		if end == 0 {
			return 0, nil, nil
		}
		return end, data[:end], nil
	})
	for batches.Scan() {
		_, _ = l.Write(batches.Bytes())
	}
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
