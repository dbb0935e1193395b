package memory

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/internal/sharedfile"
	"github.com/verboo-kernel/verboo/internal/usertext"
	"github.com/verboo-kernel/verboo/internal/wire"
)

const (
	indexFile = "MEMORY.md"
	// archiveFile is a note that takes the hand-written lines that leave the index.
	archiveFile   = "index_archive.md"
	ledgerFile    = ".index.json"
	ledgerVersion = 1
)

// A ledger is how the index was left, which shows what people have done since.
type ledger struct {
	Version int `json:"version"`
	// Folder is the fingerprint of all the files.
	Folder string `json:"folder"`
	// Lines are the index's generated lines, by file. Any other is hand-written.
	Lines map[string]string `json:"lines"`
	// Unlisted are the files whose lines were deleted by hand.
	Unlisted []string `json:"unlisted,omitempty"`
}

// ledger returns an empty one in place of one that is lost or damaged. Generated
// lines are then known by their text alone.
func (s *store) ledger() (l ledger) {
	data, _ := os.ReadFile(filepath.Join(s.dir, ledgerFile))
	if wire.Unmarshal(data, &l) != nil || l.Version != ledgerVersion {
		return ledger{}
	}
	return l
}

func fingerprint(stamps []stamp) string {
	hash := sha256.New()
	for _, s := range stamps {
		fmt.Fprintln(hash, s.file, s.size, s.modified.UnixNano())
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// inStep reports whether no file has changed since the index was written.
func (s *store) inStep() bool {
	stamps, err := s.stamps()
	return err == nil && (len(stamps) == 0 || s.ledger().Folder == fingerprint(stamps))
}

// change runs edit, if there is one, with other processes locked out. It then
// brings the index in step with the files, and returns it. edit names the file
// that it wrote or removed. A crash at any point leaves a folder that is not
// inStep, and that the next change mends.
func (s *store) change(edit func() (file string, err error)) (string, error) {
	unlock, err := sharedfile.Lock(filepath.Join(s.dir, ledgerFile))
	if err != nil {
		return "", err
	}
	defer unlock()
	old, err := usertext.ReadRaw(filepath.Join(s.dir, indexFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	var changed string
	if edit != nil {
		if changed, err = edit(); err != nil {
			return "", err
		}
	}
	notes, err := s.notes()
	if err != nil {
		return "", err
	}
	next := layOut(old, s.ledger(), notes, changed)
	if err := s.archive(next.archived); err != nil {
		return "", err
	}
	if err := sharedfile.Write(filepath.Join(s.dir, indexFile), []byte(next.text)); err != nil {
		return "", err
	}
	stamps, err := s.stamps()
	if err != nil {
		return "", err
	}
	next.Version, next.Folder = ledgerVersion, fingerprint(stamps)
	data, err := wire.Marshal(next.ledger)
	if err != nil {
		return "", err
	}
	return strings.ToValidUTF8(next.text, "\uFFFD"), sharedfile.Write(filepath.Join(s.dir, ledgerFile), data)
}

func (s *store) archive(lines []string) error {
	if len(lines) == 0 {
		return nil
	}
	path := filepath.Join(s.dir, archiveFile)
	text, err := usertext.ReadRaw(path)
	if errors.Is(err, fs.ErrNotExist) {
		empty := note{name: "index_archive", kind: "reference", description: "Older hand-written lines of the index"}
		text, err = string(empty.text()), nil
	}
	if err != nil {
		return err
	}
	kept := strings.Split(strings.TrimSpace(text), "\n")
	lines = slices.DeleteFunc(lines, func(line string) bool { return slices.Contains(kept, line) })
	return sharedfile.Write(path, []byte(strings.Join(append(kept, lines...), "\n")+"\n"))
}
