package hookchain

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/sharedfile"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/rules/chain"
)

const storeVersion = 1

// A store is the folder that all of a project's engines share.
type store struct{ dir string }

type ledgerFile struct {
	Version int `json:"version"`
	chain.Ledger
}

func (s store) ledgerPath() string { return filepath.Join(s.dir, "guards.json") }

// decodeLedger starts afresh on a damaged file: a rule may then fire early
// once, which is better than never again.
func decodeLedger(data []byte) *ledgerFile {
	var file ledgerFile
	if wire.Unmarshal(data, &file) != nil || file.Version != storeVersion {
		file = ledgerFile{Version: storeVersion}
	}
	return &file
}

// ledger returns a copy that is never stored.
func (s store) ledger() *chain.Ledger {
	data, _ := os.ReadFile(s.ledgerPath()) // no file is an empty ledger
	return &decodeLedger(data).Ledger
}

// withLedger calls use once, under the project's lock, and stores what it
// changed. If that cannot be done, use still runs, on a copy.
func (s store) withLedger(use func(*chain.Ledger)) error {
	used := false
	err := sharedfile.Update(s.ledgerPath(), func(old []byte) ([]byte, error) {
		file := decodeLedger(old)
		use(&file.Ledger)
		used = true
		if !file.Changed() {
			return nil, nil
		}
		return wire.Marshal(file)
	})
	if !used {
		use(s.ledger())
	}
	if err != nil {
		return fmt.Errorf("hook chains cannot store cooldowns: %w", err)
	}
	return nil
}

func (s store) keptRules(path string) string {
	return filepath.Join(s.dir, "rules-"+chain.Digest(path)+".json")
}

// keepRules saves good rules for an engine that restarts after a broken edit.
// Without the copy, that engine reports the edit and does not start.
func (s store) keepRules(file events.Setting) {
	_ = sharedfile.Update(s.keptRules(file.File), func(old []byte) ([]byte, error) {
		if bytes.Equal(old, file.Value) {
			return nil, nil
		}
		return file.Value, nil
	})
}
