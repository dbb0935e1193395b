package host

import (
	"encoding/json"
	"testing"

	"github.com/verboo-kernel/verboo/events"
)

func TestTidyingKeepsWhatArgumentsMean(t *testing.T) {
	t.Parallel()
	tool := newTool(nil, events.Tool{ToolSpec: events.ToolSpec{Name: "assign", Schema: json.RawMessage(`{"type": "object", "properties": {
		"id": {"type": "integer"}, "note": {"type": "string"},
		"owner": {"type": ["string", "null"]}, "due": {"anyOf": [{"type": "string"}, {"type": "null"}]}}}`)}})
	for given, want := range map[string]string{
		`{"id":1234567890123456789,"note":null}`: `{"id":1234567890123456789}`,
		`{"due":null,"note":null,"owner":null}`:  `{"due":null,"owner":null}`,
		`{"id":20.0,"note":"1.0"}`:               `{"id":20,"note":"1.0"}`,
		`{"note":"null","id":1}`:                 `{"note":"null","id":1}`,
	} {
		if got, _, err := tool.Parse(json.RawMessage(given)); err != nil || string(got) != want {
			t.Errorf("%s became %s (%v), want %s", given, got, err, want)
		}
	}
}
