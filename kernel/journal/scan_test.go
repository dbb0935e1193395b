package journal_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/kernel/journal"
)

func TestALongJournalIsReadInOrderByPage(t *testing.T) {
	t.Parallel()
	j := journal.New(filepath.Join(t.TempDir(), "long.jsonl"))
	defer j.Close()
	var all, rare []string
	for i := range 3000 {
		e := &events.Event{ID: fmt.Sprint(i), Name: "Common", Text: strings.Repeat("x", i%1500), Data: fmt.Appendf(nil, `{"hook_event_name":"Rare","n":%d}`, i)}
		all = append(all, e.ID)
		if i%7 == 0 {
			e.Name, rare = "Rare", append(rare, e.ID)
		}
		line, err := wire.Marshal(e)
		if err != nil {
			t.Fatal(err)
		}
		j.Append(e, line)
	}
	for _, c := range []struct {
		names []events.Name
		want  []string
	}{{nil, all}, {[]events.Name{"Rare"}, rare}} {
		var read []*events.Event
		for cursor, more := int64(0), true; more; {
			more = false
			var err error
			cursor, err = journal.Read(j.Path(), cursor, func(e *events.Event) bool {
				read = append(read, e)
				more = len(read)%400 == 0
				return !more
			}, c.names...)
			if err != nil {
				t.Fatal(err)
			}
		}
		if !slices.EqualFunc(read, c.want, func(e *events.Event, id string) bool {
			return e.ID == id && strings.HasSuffix(string(e.Data), ":"+id+"}")
		}) {
			t.Errorf("%v: the %d events are not the %d that were written", c.names, len(read), len(c.want))
		}
	}
}
