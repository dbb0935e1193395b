package host

import (
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/verboo-kernel/verboo/kernel/mask"
)

func TestLogTakesWholeLines(t *testing.T) {
	const secret = "a-secret-of-some-length"
	l := &log{path: LogPath(t.TempDir(), "noisy"), mask: &mask.Mask{}}
	l.mask.Add(secret)
	long := strings.Repeat("x", 200_000) + "\n" + strings.Repeat("y\n", 200_000)
	l.take(io.MultiReader(
		iotest.OneByteReader(strings.NewReader("key "+secret+"\n")),
		strings.NewReader(long+"panic: the cause\n\ngoroutine 1\nunfinished"),
	))
	data, err := os.ReadFile(l.path)
	if got := string(data); err != nil || strings.Contains(got, secret) || !strings.Contains(got, long) || !strings.HasSuffix(got, "unfinished") {
		t.Errorf("the log has %d bytes, from %.60q: %v", len(got), got, err)
	}
	if l.last != "panic: the cause" {
		t.Errorf("its last words are %q", l.last)
	}
}
