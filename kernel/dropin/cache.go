package dropin

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/sharedfile"
	"github.com/verboo-kernel/verboo/internal/wire"
)

const (
	cacheVersion = 1
	// keptAnswers bounds a record, which gets an answer for each setup.
	keptAnswers = 16
	// keptFor bounds the folder, whose files may describe plugins long gone.
	keptFor = 90 * 24 * time.Hour
)

// A record holds what one file answered. Any process may replace it whole: an
// answer that gets lost is only asked for again.
type record struct {
	Version  int      `json:"version"`
	Protocol int      `json:"protocol"`
	Answers  []answer `json:"answers"` // latest first
}

// An answer stands while the files in Stamps are as they were.
type answer struct {
	Setup    string            `json:"setup"` // a digest
	Stamps   map[string]string `json:"stamps"`
	Manifest events.Manifest   `json:"manifest"`
	Fault    string            `json:"fault,omitempty"`
}

func digest(data []byte) string { return fmt.Sprintf("%.16x", sha256.Sum256(data)) }

// stamp follows links, and is empty for a file that is missing.
func stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano(), info.Mode())
}

func (a answer) stands() bool {
	for path, was := range a.Stamps {
		if stamp(path) != was {
			return false
		}
	}
	return true
}

func (c *Catalog) recordPath(f File) string {
	return filepath.Join(c.Dir, digest([]byte(f.Path))+".json")
}

func (c *Catalog) read(f File) []answer {
	var r record
	data, err := os.ReadFile(c.recordPath(f))
	if err != nil || wire.Unmarshal(data, &r) != nil || r.Version != cacheVersion || r.Protocol != events.ProtocolVersion {
		return nil
	}
	return r.Answers
}

func (c *Catalog) recall(f File, setup string) (answer, bool) {
	for _, a := range c.read(f) {
		if a.Setup == setup {
			return a, a.stands()
		}
	}
	return answer{}, false
}

// remember may fail: the plugin is then asked again next time.
func (c *Catalog) remember(f File, a answer) {
	answers := slices.DeleteFunc(c.read(f), func(old answer) bool { return old.Setup == a.Setup || !old.stands() })
	answers = append([]answer{a}, answers[:min(len(answers), keptAnswers-1)]...)
	if data, err := wire.Marshal(record{cacheVersion, events.ProtocolVersion, answers}); err == nil && os.MkdirAll(c.Dir, 0o700) == nil {
		_ = sharedfile.Write(c.recordPath(f), data)
	}
}

func (c *Catalog) prune() {
	entries, _ := os.ReadDir(c.Dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keptFor {
			_ = os.Remove(filepath.Join(c.Dir, entry.Name()))
		}
	}
}
