package userjson_test

import (
	"testing"

	"github.com/verboo-kernel/verboo/internal/userjson"
)

func TestPatchRemoves(t *testing.T) {
	for before, after := range map[string]string{
		"{\"a\": 1, \"x\": 2}\n":                          "{\"a\": 1}\n",
		"{\"x\": 1, \"x\": 2}\n":                          "{}\n",
		"{\n  \"a\": 1, // of a\n  \"x\": 2\n}\n":         "{\n  \"a\": 1 // of a\n}\n",
		"{\n  \"a\": 1, // of a\n  \"x\": 2, \"b\": 3}\n": "{\n  \"a\": 1, // of a\n   \"b\": 3}\n",
		"\uFEFF{\r\n  \"x\": 2,\r\n  \"b\": 3\r\n}\r\n":   "\uFEFF{\r\n  \"b\": 3\r\n}\r\n",
	} {
		got, existed, err := userjson.Patch([]byte(before), []string{"x"}, nil)
		if string(got) != after || !existed || err != nil {
			t.Errorf("from %q: got %q, %v, %v; want %q", before, got, existed, err, after)
		}
	}
}
