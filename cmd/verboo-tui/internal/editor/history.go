package editor

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/verboo-kernel/verboo/internal/sharedfile"
	"github.com/verboo-kernel/verboo/internal/wire"
)

const (
	historyVersion = 1
	maxKept        = 500
	maxKeptBytes   = 8 << 10 // of one prompt
)

type historyFile struct {
	Version int      `json:"version"`
	Prompts []string `json:"prompts"`
}

// A History lets the user walk back through earlier input.
type History struct {
	entries []string // oldest first
	back    int      // how far the walk has gone
	draft   string   // what was being written when it began
}

// LoadHistory reads a history file. One that cannot be read counts as empty.
func LoadHistory(path string) History {
	var file historyFile
	if data, err := os.ReadFile(path); err != nil || wire.Unmarshal(data, &file) != nil || file.Version != historyVersion {
		return History{}
	}
	return History{entries: file.Prompts}
}

// Keep adds a prompt to a history file, which other terminals may share.
func Keep(path, prompt string) error {
	if len(prompt) > maxKeptBytes {
		return nil
	}
	err := sharedfile.Update(path, func(old []byte) ([]byte, error) {
		var file historyFile
		if wire.Unmarshal(old, &file) == nil && file.Version > historyVersion {
			return nil, errors.New("a newer verboo wrote it")
		}
		return wire.Marshal(historyFile{historyVersion, withLast(file.Prompts, prompt)})
	})
	if err != nil {
		return fmt.Errorf("keep the prompt in %s: %w", path, err)
	}
	return nil
}

func withLast(entries []string, entry string) []string {
	entries = append(slices.DeleteFunc(entries, func(s string) bool { return s == entry }), entry)
	return entries[max(0, len(entries)-maxKept):]
}

// Add makes an entry the latest, and ends the walk.
func (h *History) Add(entry string) { h.entries, h.back = withLast(h.entries, entry), 0 }

// Entries returns all of them, oldest first.
func (h *History) Entries() []string { return h.entries }

// Walk puts an older (-1) or newer (+1) entry in the editor. The draft comes
// back after the newest.
func (h *History) Walk(e *Editor, by int) {
	back := h.back - by
	if back < 0 || back > len(h.entries) {
		return
	}
	if h.back == 0 {
		h.draft = e.Text()
	}
	h.back = back
	if back == 0 {
		e.Set(h.draft)
	} else {
		e.Set(h.entries[len(h.entries)-back])
	}
}
