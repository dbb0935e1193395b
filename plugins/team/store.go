package team

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/sharedfile"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const storeVersion = 1

// A message is a file of the inbox, the Data of its event, and the body that a
// webhook of the json format gets.
type message struct {
	Version     int            `json:"version"`
	ID          string         `json:"id"`
	Time        time.Time      `json:"time"`
	Team        string         `json:"team"`
	Recipients  []string       `json:"recipients"`
	Summary     string         `json:"summary"`
	Message     string         `json:"message"`
	RuleID      string         `json:"rule_id,omitempty"`
	SessionID   string         `json:"session_id,omitempty"`
	TaskID      string         `json:"task_id,omitempty"`
	TaskSubject string         `json:"task_subject,omitempty"`
	Outcome     events.Outcome `json:"outcome,omitempty"`
	Error       string         `json:"error,omitempty"`
}

func newMessage(id, team string, recipients []string) message {
	return message{Version: storeVersion, ID: id, Time: time.Now().UTC(), Team: team, Recipients: recipients}
}

// text is the message under its summary, unless it starts with that.
func (m message) text() string {
	text := strings.TrimSpace(m.Message)
	if strings.HasPrefix(text, m.Summary) {
		return text
	}
	return strings.TrimSpace(m.Summary + "\n" + text)
}

func (m message) isTo(name string) bool {
	return slices.ContainsFunc(m.Recipients, func(recipient string) bool { return sameName(recipient, name) })
}

// header lets readAll treat messages and parcels alike.
func (m message) header() message { return m }

// A parcel is a file of the outbox: one message on its way to one member. It
// holds no address, which is looked up when it is sent.
type parcel struct {
	message
	To        string    `json:"to"`
	LastError string    `json:"last_error,omitempty"`
	NotBefore time.Time `json:"not_before,omitzero"` // as the receiver asked
}

// A store is a project's inbox and outbox, which all its verboo processes share.
// Each entry is a file, so that adding one costs the same however many there are.
type store struct{ dir string }

func (s store) inboxDir() string  { return filepath.Join(s.dir, "inbox") }
func (s store) outboxDir() string { return filepath.Join(s.dir, "outbox") }

func (s store) pathOf(p parcel) string {
	return filepath.Join(s.outboxDir(), p.ID+"-"+digest(p.To)+".json")
}

// add stores m unless the inbox has it. The inbox is written last, so that a
// repeat after a crash makes up for any parcel that is missing.
func (s store) add(m message, to []string) error {
	unlock, err := sharedfile.Lock(s.inboxDir())
	if err != nil {
		return err
	}
	defer unlock()
	path := filepath.Join(s.inboxDir(), m.ID+".json")
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := errors.Join(os.MkdirAll(s.inboxDir(), 0o700), os.MkdirAll(s.outboxDir(), 0o700)); err != nil {
		return err
	}
	for _, name := range to {
		if err := s.save(parcel{message: m, To: name}); err != nil {
			return err
		}
	}
	return sharedfile.Write(path, sdk.JSON(m))
}

func (s store) save(p parcel) error { return sharedfile.Write(s.pathOf(p), sdk.JSON(p)) }

func (s store) remove(p parcel) error { return os.Remove(s.pathOf(p)) }

func (s store) inbox() ([]message, error) { return readAll[message](s.inboxDir()) }

func (s store) outbox() ([]parcel, error) { return readAll[parcel](s.outboxDir()) }

func (s store) hasParcels() bool {
	entries, _ := os.ReadDir(s.outboxDir()) // a folder that is missing has none
	return slices.ContainsFunc(entries, isEntry)
}

func isEntry(e fs.DirEntry) bool { return strings.HasSuffix(e.Name(), ".json") }

// readAll returns a folder's entries, oldest first. One that cannot be read is
// named in the error, and does not hide the others.
func readAll[T interface{ header() message }](dir string) ([]T, error) {
	files, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var entries []T
	for _, file := range files {
		if !isEntry(file) {
			continue
		}
		var entry T
		path := filepath.Join(dir, file.Name())
		switch data, readErr := os.ReadFile(path); {
		case errors.Is(readErr, fs.ErrNotExist): // delivered meanwhile
		case readErr != nil:
			err = errors.Join(err, readErr)
		case wire.Unmarshal(data, &entry) != nil || entry.header().Version != storeVersion:
			err = errors.Join(err, errors.New(path+" is damaged, or from a newer verboo"))
		default:
			entries = append(entries, entry)
		}
	}
	slices.SortStableFunc(entries, func(a, b T) int { return a.header().Time.Compare(b.header().Time) })
	return entries, err
}
