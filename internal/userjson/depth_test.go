package userjson_test

import (
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/internal/userjson"
)

func TestDeepNestingIsRefused(t *testing.T) {
	deep := "// [\n" + strings.Repeat("[", 4<<20)
	if _, err := userjson.Parse("f.json", deep); err == nil || !strings.Contains(err.Error(), "f.json:2") || !strings.Contains(err.Error(), "nested") {
		t.Errorf("got %.200v", err)
	}
	if _, _, err := userjson.Patch([]byte(deep), []string{"x"}, nil); err == nil || !strings.Contains(err.Error(), "nested") {
		t.Errorf("a patch got %.200v", err)
	}
	brackets := strings.Repeat("[", 500)
	if _, err := userjson.Parse("f.json", `{"a": "\"`+brackets+`" /* `+brackets+` */} // `+brackets); err != nil {
		t.Errorf("brackets in a string or a comment are text: %v", err)
	}
}
