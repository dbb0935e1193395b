package journal

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
)

// Decoding is most of the cost of a resume, so lines are decoded in batches, ahead
// of the visitor and on all processors. Batches start small and few, for the
// reader that wants only the first events.
const firstBatch, fullBatch = 2 << 10, 128 << 10

// A batch is a run of lines, whose entries are set once decoded is closed.
type batch struct {
	data    []byte
	lines   []line
	decoded chan struct{}
}

type line struct {
	offset     int64 // in the file
	start, end int   // in the batch
	entry      *entry
	err        error
}

// A reader cuts a journal into batches.
type reader struct {
	runs   *bufio.Scanner
	cursor int64
	names  []events.Name
}

// scan reads a last line without its line end only if damaged is set.
func scan(path string, cursor int64, names []events.Name, visit func(*events.Event) bool, damaged func(damage)) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return cursor, err
	}
	defer file.Close()
	if _, err := file.Seek(cursor, io.SeekStart); err != nil {
		return cursor, err
	}
	r := &reader{splitRuns(file, damaged != nil), cursor, names}
	var decoding sync.WaitGroup
	defer decoding.Wait()
	var queue []*batch
	var spare []byte
	size, ahead, more := firstBatch, 1, true
	for more || len(queue) > 0 {
		for more && len(queue) < ahead {
			b := &batch{data: spare[:0], decoded: make(chan struct{})}
			more, queue, spare = r.fill(b, size), append(queue, b), nil
			decoding.Go(b.decode)
		}
		b := queue[0]
		<-b.decoded
		for _, l := range b.lines {
			switch e := l.entry; {
			case e.Version > Version:
				return l.offset, fmt.Errorf("%s has format version %d: it needs a newer verboo", path, e.Version)
			case l.err == nil && (e.Version > 0 || e.Name != "" && !r.wants(e.Name)):
			case l.err == nil && e.Name != "":
				if e.Large != nil {
					e.loadLarge(path)
				}
				if !visit(&e.Event) {
					return l.offset + int64(l.end-l.start), nil
				}
			case damaged != nil:
				damaged(damage{l.offset, bytes.Clone(b.data[l.start:l.end])})
			}
		}
		if queue, spare, size = queue[1:], b.data, min(2*size, fullBatch); size == fullBatch {
			ahead = min(ahead+1, 2*runtime.GOMAXPROCS(0), 16)
		}
	}
	return r.cursor, r.runs.Err()
}

// fill adds about size bytes of lines to b, and reports whether more may follow.
func (r *reader) fill(b *batch, size int) bool {
	for len(b.data) < size {
		if !r.runs.Scan() {
			return false
		}
		run := r.runs.Bytes()
		if len(bytes.TrimSpace(run)) > 0 && r.mayWant(run) {
			b.lines = append(b.lines, line{offset: r.cursor, start: len(b.data), end: len(b.data) + len(run)})
			b.data = append(b.data, run...)
		}
		r.cursor += int64(len(run))
	}
	return true
}

func (r *reader) wants(name events.Name) bool {
	return len(r.names) == 0 || slices.Contains(r.names, name)
}

// mayWant relies on an event's name coming before any of its nested objects.
func (r *reader) mayWant(run []byte) bool {
	if len(r.names) == 0 {
		return true
	}
	_, rest, named := bytes.Cut(run, []byte(`"hook_event_name":"`))
	name, _, _ := bytes.Cut(rest, []byte(`"`))
	return !named || r.wants(events.Name(name))
}

func (b *batch) decode() {
	defer close(b.decoded)
	for i := range b.lines {
		l := &b.lines[i]
		l.entry = &entry{}
		l.err = wire.Unmarshal(b.data[l.start:l.end], l.entry)
	}
}

func splitRuns(file io.Reader, withUnended bool) *bufio.Scanner {
	runs := bufio.NewScanner(file)
	runs.Buffer(make([]byte, 32<<10), 1<<30)
	runs.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		n := nextRun(data)
		if n == 0 && atEOF && withUnended {
			n = len(data)
		}
		if n == 0 {
			return 0, nil, nil
		}
		return n, data[:n], nil
	})
	return runs
}

// nextRun returns the length of the first line in data, or 0 if it is not whole.
// The zeros that a lost disk block leaves are a line of their own, so that the
// events on both sides of them survive.
func nextRun(data []byte) int {
	if rest := bytes.TrimLeft(data, "\x00"); len(rest) < len(data) {
		return len(data) - len(rest)
	}
	end := bytes.IndexByte(data, '\n') + 1
	line := data
	if end > 0 {
		line = data[:end]
	}
	if zero := bytes.IndexByte(line, 0); zero > 0 {
		return zero
	}
	return end
}
