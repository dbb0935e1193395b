package journal

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
)

// Several events repeat a prompt, a reply or a tool's input. Above this size the
// repeats refer to one file, named by its hash. The history never depends on
// such a file: its messages are always in the journal itself.
const largeField = 32 << 10

// An entry is a line of a journal.
type entry struct {
	events.Event
	Large   map[string]string `json:"large,omitempty"`           // field name to hash
	Version int               `json:"journal_version,omitempty"` // in the header only
}

// repeated calls swap with each field that may be stored by reference, and sets
// the field to what it returns.
func (e *entry) repeated(swap func(field, value string) string) {
	e.Prompt = swap("prompt", e.Prompt)
	e.TaskDescription = swap("task_description", e.TaskDescription)
	e.LastAssistantMessage = swap("last_assistant_message", e.LastAssistantMessage)
	e.ToolInput = []byte(swap("tool_input", string(e.ToolInput)))
}

func largePath(journal, hash string) string {
	return filepath.Join(strings.TrimSuffix(journal, extension), "large", filepath.Base(hash))
}

// storeLarge returns the line to store in place of e's own.
func storeLarge(journal string, e *events.Event, line []byte) []byte {
	stored := entry{Event: *e, Large: map[string]string{}}
	stored.repeated(func(field, value string) string {
		if len(value) <= largeField {
			return value
		}
		sum := sha256.Sum256([]byte(value))
		hash := hex.EncodeToString(sum[:16])
		path := largePath(journal, hash)
		if info, err := os.Stat(path); err != nil || info.Size() != int64(len(value)) {
			if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(value), 0o600) != nil {
				return value
			}
		}
		stored.Large[field] = hash
		return ""
	})
	if len(stored.Large) > 0 {
		if short, err := wire.Marshal(stored); err == nil {
			return short
		}
	}
	return line
}

func (e *entry) loadLarge(journal string) {
	e.repeated(func(field, value string) string {
		if hash, ok := e.Large[field]; ok {
			data, _ := os.ReadFile(largePath(journal, hash)) // a lost repeat reads as empty
			return string(data)
		}
		return value
	})
}
