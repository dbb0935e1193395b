package proc_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/verboo-kernel/verboo/plugins/internal/proc"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // a seed on the command line comes later, and wins
	os.Exit(m.Run())
}

func TestRunReportsExitCodes(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]int{"echo out": 0, "echo out; exit 3": 3, "echo out; kill -KILL $$": 137} {
		out := &proc.Buffer{Limit: 100}
		cmd := exec.Command("sh", "-c", script)
		cmd.Stdout = out
		if code, err := proc.Run(t.Context(), cmd); code != want || err != nil || out.String() != "out\n" {
			t.Errorf("%s: code %d, error %v, output %q", script, code, err, out)
		}
	}
}

// Every process of a script holds its output open, so the output ends only when all have.
func TestNothingOutlivesRun(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script string
		want   error
	}{
		"left behind":          {"sleep 300 &", nil},
		"cancelled":            {"sleep 300 & echo; wait", context.Canceled},
		"deaf to termination":  {"trap '' TERM; sleep 300 & echo; wait", context.Canceled},
		"a group of their own": {"set -m; sleep 300 & echo; wait", context.Canceled},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, w, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			defer r.Close()
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				_, _ = r.Read(make([]byte, 1))
				cancel()
			}()
			cmd := exec.Command("bash", "-c", c.script)
			cmd.Stdout = w
			if _, err := proc.Run(ctx, cmd); !errors.Is(err, c.want) {
				t.Errorf("Run returned %v, want %v", err, c.want)
			}
			w.Close()
			_ = r.SetReadDeadline(time.Now().Add(20 * time.Second))
			if _, err := io.ReadAll(r); err != nil {
				t.Errorf("a process remains: %v", err)
			}
		})
	}
}

func TestBufferKeepsTheStartAndTheEnd(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		b := proc.Buffer{Limit: rapid.IntRange(0, 20).Draw(t, "limit")}
		writes := rapid.SliceOf(rapid.SliceOf(rapid.Byte())).Draw(t, "writes")
		for _, w := range writes {
			_, _ = b.Write(w)
		}
		all := bytes.Join(writes, nil)
		head, omitted, tail := b.Parts()
		kept := len(head) + len(tail)
		if !bytes.HasPrefix(all, head) || !bytes.HasSuffix(all, tail) || kept != min(len(all), b.Limit) || kept+int(omitted) != len(all) {
			t.Fatalf("%q became %q, %d, %q", all, head, omitted, tail)
		}
		if omitted > 0 && !strings.Contains(b.String(), "bytes left out") {
			t.Fatalf("no word of the gap in %q", b.String())
		}
	})
}
