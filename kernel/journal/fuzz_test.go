package journal_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/kernel/journal"
)

// FuzzRecover overwrites part of a journal and cuts it short. Every line that the
// damage did not touch must survive, and the file must take new events.
func FuzzRecover(f *testing.F) {
	f.Add(uint16(100), []byte{0, 0, 0, 0, 0, 0, 0, 0, 0}, uint16(9999))
	f.Add(uint16(0), []byte("\xff{\n"), uint16(200))
	f.Add(uint16(90), []byte("\n{\"hook_event_name\":7}\n"), uint16(301))
	f.Fuzz(func(t *testing.T, at uint16, noise []byte, size uint16) {
		if bytes.Contains(noise, []byte("journal_version")) || at < 22 && bytes.ContainsAny(noise, "0123456789") {
			t.Skip("a newer format is refused, not mended")
		}
		path := filepath.Join(t.TempDir(), "s.jsonl")
		line := func(id string) []byte { return fmt.Appendf(nil, `{"id":%q,"hook_event_name":"Stop"}`, id) }
		write := func(ids ...string) {
			j := journal.New(path)
			defer j.Close()
			for _, id := range ids {
				j.Append(&events.Event{}, line(id))
			}
			if err := j.Err(); err != nil {
				t.Fatal(err)
			}
		}
		recovered := func() (ids []string, setAside string) {
			setAside, err := journal.Recover(path, func(e *events.Event) { ids = append(ids, e.ID) })
			if err != nil {
				t.Fatal(err)
			}
			return ids, setAside
		}
		written := []string{"a", "b", "c", "d", "e", "f", "g", "h"}
		write(written...)
		data, _ := os.ReadFile(path)
		copy(data[min(int(at), len(data)):], noise)
		data = data[:min(int(size), len(data))]
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}

		first, _ := recovered()
		for _, id := range written {
			if bytes.Contains(data, fmt.Appendf(nil, "\n%s\n", line(id))) && !slices.Contains(first, id) {
				t.Errorf("the intact event %s was lost from %q", id, data)
			}
		}
		write("new")
		if second, setAside := recovered(); setAside != "" || !slices.Equal(second, append(first, "new")) {
			t.Errorf("after mending %q: events %v then %v, set aside %q", data, first, second, setAside)
		}
	})
}
