package host

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
)

const (
	postingVersion = 1
	postingSuffix  = ".status"
)

// A posting shows a plugin process's status to other programs. It is a file beside
// the logs, which counts only while its host holds a lock on it.
type posting struct {
	mu   sync.Mutex
	file *os.File
	down bool
}

type posted struct {
	Version int                 `json:"version"`
	Status  events.PluginStatus `json:"status"`
}

// changed announces the plugin's state.
func (p *plugin) changed() {
	if p.source.Link == nil && !p.host.alone && p.host.LogDir != "" {
		_ = p.post() // only a listing is the poorer for it
	}
	p.host.Changed(p.status())
}

func (p *plugin) post() (err error) {
	b := &p.posting
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.down {
		return nil
	}
	if b.file == nil {
		if err := os.MkdirAll(p.host.LogDir, 0o700); err != nil {
			return err
		}
		if b.file, err = os.CreateTemp(p.host.LogDir, p.name+".*"+postingSuffix); err != nil {
			return err
		}
		if err := unix.Flock(int(b.file.Fd()), unix.LOCK_EX); err != nil {
			return err
		}
	}
	s := p.status()
	s.Manifest, s.Error = events.Manifest{Name: p.name}, p.host.Mask.Text(s.Error)
	data, _ := wire.Marshal(posted{postingVersion, s}) // plain data
	if _, err := b.file.WriteAt(data, 0); err != nil {
		return err
	}
	return b.file.Truncate(int64(len(data)))
}

func (b *posting) takeDown() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.down = true
	if b.file != nil {
		_, _ = os.Remove(b.file.Name()), b.file.Close()
	}
}

// Posted returns the plugin processes that every live host with this LogDir has
// started, by name. It removes what killed hosts left behind.
func Posted(logDir string) map[string][]events.PluginStatus {
	all := map[string][]events.PluginStatus{}
	entries, _ := os.ReadDir(logDir)
	for _, entry := range entries {
		if path := filepath.Join(logDir, entry.Name()); strings.HasSuffix(path, postingSuffix) {
			if s, ok := readPosting(path); ok {
				all[s.Manifest.Name] = append(all[s.Manifest.Name], s)
			}
		}
	}
	return all
}

func readPosting(path string) (s events.PluginStatus, live bool) {
	file, err := os.Open(path)
	if err != nil {
		return s, false
	}
	defer file.Close()
	var p posted
	if data, _ := io.ReadAll(file); wire.Unmarshal(data, &p) != nil || p.Version != postingVersion {
		return s, false // it may be half written, and not locked yet
	}
	if unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB) == nil {
		_ = os.Remove(path)
		return s, false
	}
	return p.Status, true
}
