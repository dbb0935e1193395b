package hookchain

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/sharedfile"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	// logBytes is the size at which the log replaces the one before it.
	logBytes = 2 << 20
	// logPage is how many entries are shown without --since.
	logPage = 60
)

// A logLine is a recorded event. The log spares `verboo rules log` from reading
// every session's journal.
type logLine struct {
	Version int `json:"version"`
	events.Event
}

func (s store) logPath() string { return filepath.Join(s.dir, "log.jsonl") }

func (s store) appendLog(recorded []events.Event) error {
	var lines []byte
	for _, e := range recorded {
		// A line starts with its break, so that one torn by a crash spoils no other.
		lines = append(append(lines, '\n'), sdk.JSON(logLine{storeVersion, e})...)
	}
	unlock, err := sharedfile.Lock(s.logPath())
	if err != nil {
		return err
	}
	defer unlock()
	if info, err := os.Stat(s.logPath()); err == nil && info.Size() > logBytes {
		if err := os.Rename(s.logPath(), s.logPath()+".old"); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(s.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(lines)
	return errors.Join(err, file.Close())
}

// readLog returns each event once, oldest first.
func (s store) readLog() ([]events.Event, error) {
	var log []events.Event
	seen := map[string]bool{}
	for _, path := range []string{s.logPath() + ".old", s.logPath()} {
		data, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for text := range bytes.Lines(data) {
			var line logLine
			if wire.Unmarshal(text, &line) == nil && line.Version == storeVersion && !seen[line.Key] {
				log, seen[line.Key] = append(log, line.Event), true
			}
		}
	}
	return log, nil
}

// log is "verboo rules log".
func (g *engine) log(since time.Duration, session string, asJSON bool) (events.CommandResult, error) {
	all, err := g.store.readLog()
	if err != nil {
		return events.CommandResult{}, err
	}
	var log []events.Event
	for _, e := range all {
		if (since == 0 || time.Since(e.Time) <= since) && strings.HasPrefix(e.SessionID, session) {
			log = append(log, e)
		}
	}
	var out strings.Builder
	if earlier := len(log) - logPage; earlier > 0 && since == 0 && !asJSON {
		fmt.Fprintf(&out, "(%d earlier entries; see --since)\n\n", earlier)
		log = log[earlier:]
	}
	for i, e := range log {
		if asJSON {
			fmt.Fprintf(&out, "%s\n", sdk.JSON(e))
			continue
		}
		if i == 0 || e.SessionID != log[i-1].SessionID || e.TaskSubject != log[i-1].TaskSubject {
			fmt.Fprintf(&out, "\n%s  %s  (session %s)\n", e.Time.Local().Format("Mon 2 Jan 2006"), line(e.TaskSubject), e.SessionID)
		}
		var data decisionData
		_ = wire.Unmarshal(e.Data, &data) // the end of a chain has other data
		fmt.Fprintf(&out, "  %s  %s\n", e.Time.Local().Format(time.TimeOnly), cmp.Or(e.Text, data.Detail))
		if e.Error != "" {
			fmt.Fprintf(&out, "%12s%s\n", "", line(e.Error))
		}
	}
	if len(log) == 0 && !asJSON {
		out.WriteString("No rule has matched.")
	}
	return events.CommandResult{Output: strings.TrimSpace(out.String())}, nil
}
