package files

import (
	"bufio"
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/verboo-kernel/verboo/plugins/internal/workfile"
)

func edited(content []byte, r request) (*change, []udiff.Edit, error) {
	d, err := parse(content)
	if err != nil {
		return nil, nil, err
	}
	c := &change{document: d, file: &opened{}, known: mark{Sum: workfile.Sum(content)}}
	edits, _, err := r.plan(c)
	if err == nil {
		c.after, err = c.apply(edits)
	}
	return c, edits, err
}

func TestAnEditChangesOnlyItsOwnBytes(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	text := func(count int, parts ...string) (text string) {
		for range count {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}
	lf := strings.NewReplacer("\r\n", "\n").Replace
	for range 3000 {
		around := []string{"a", "\t", "é", "\xe7", "\n", "\r\n"}
		before, after := text(1, "", "\uFEFF")+text(random.IntN(8), around...), text(random.IntN(8), around...)
		from := "<" + text(random.IntN(6), around...) + ">"
		to := text(random.IntN(8), "<", "a", "b", "\n")
		content := before + from + after
		c, edits, err := edited([]byte(content), editInput{Old: string(escapeBytes([]byte(lf(from)))), New: to})
		if err != nil {
			t.Fatalf("%q, %q to %q: %v", content, from, to, err)
		}
		middle, hasBefore := strings.CutPrefix(string(c.after), before)
		middle, hasAfter := strings.CutSuffix(middle, after)
		if !hasBefore || !hasAfter || strings.Contains(content, "\n") && lf(middle) != to {
			t.Fatalf("%q, %q to %q gave %q", content, from, to, c.after)
		}
		if ends := strings.Count(content, "\n"); ends > 0 && ends == strings.Count(content, "\r\n") && strings.Count(middle, "\n") != strings.Count(middle, "\r\n") {
			t.Fatalf("%q, %q to %q mixed the line ends: %q", content, from, to, c.after)
		}
		if diff, err := c.diff("f", edits); err != nil || !strings.Contains(diff, "@@") {
			t.Fatalf("%q, %q to %q: diff %q, %v", content, from, to, diff, err)
		}
	}
}

// BenchmarkStep times the plugin's share of a step on a file of 200 lines.
func BenchmarkStep(b *testing.B) {
	path := filepath.Join(b.TempDir(), "source.go")
	lines := strings.Repeat("\tvalue = scale(value, factor)\n", 100)
	content := []byte(lines + "const limit = 100\n" + lines)
	if err := create(path, content); err != nil {
		b.Fatal(err)
	}
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			if _, err := present(b.Context(), bufio.NewReaderSize(bytes.NewReader(content), readBuffer), readInput{Offset: 1, Limit: defaultLines}); err != nil {
				b.Fatal(err)
			}
		}
	})
	in := editInput{Old: "limit = 100", New: "limit = 250"}
	b.Run("edit", func(b *testing.B) {
		for b.Loop() {
			file, err := openLocked(b.Context(), path, os.O_RDWR)
			if err != nil {
				b.Fatal(err)
			}
			c, edits, err := edited(file.content, in)
			if err == nil {
				_, err = c.diff(path, edits)
			}
			if err == nil {
				err = file.replace(c.after)
			}
			file.Close()
			if err != nil {
				b.Fatal(err)
			}
			in.Old, in.New = in.New, in.Old
		}
	})
}
