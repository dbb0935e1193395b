package settings_test

import (
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/verboo-kernel/verboo/kernel/settings"
)

func TestSetKeepsTheRestAsWritten(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ old, key, want string }{
		{"", "a.b", "{\n  \"a\": {\n    \"b\": true\n  }\n}\n"},
		{"{\"a\": /* why */ 1, \"b\": 2} // end", "a", "{\"a\": /* why */ true, \"b\": 2} // end\n"},
		{"{\"a\": 1, \"a\": 2}\n", "a", "{\"a\": 1, \"a\": true}\n"},
		{"{\n\t\"a\": 1 // on a\n}\n", "b", "{\n\t\"a\": 1, // on a\n\t\"b\": true\n}\n"},
		{"\uFEFF{\r\n    \"a\": 1, // café\r\n}\r\n", "b", "\uFEFF{\r\n    \"a\": 1, // café\r\n    \"b\": true\r\n}\r\n"},
		{"{\"a\": 1 // on a\n}\n", "b", "{\"a\": 1, // on a\n  \"b\": true\n}\n"},
		{"{\"a\": ", "a", "{\"a\": "},
		{"{\"a\": 1}", "a.b", "{\"a\": 1}"},
		{"{} // caf\xe9", "a", "{} // caf\xe9"},
	} {
		f := newFixture(t, files{userFile: c.old})
		err := settings.Set(f.path(userFile), c.key, []byte("true"))
		got, _ := os.ReadFile(f.path(userFile))
		if string(got) != c.want || (err != nil) != (c.old == c.want) {
			t.Errorf("%q became %q (%v), want %q", c.old, got, err, c.want)
		}
	}
}

func TestWritersAtOnceKeepEverySetting(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nil)
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			if err := settings.Set(f.path(userFile), fmt.Sprint("tiers.t", i), []byte(`"p/m"`)); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if tiers := f.load(false).Tiers; len(tiers) != 8 {
		t.Errorf("kept %v", tiers)
	}
}
