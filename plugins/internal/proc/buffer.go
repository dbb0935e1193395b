package proc

import (
	"fmt"
	"strings"
)

// A Buffer keeps the start and the end of what is written to it, Limit bytes in
// all, and counts the rest. It is not safe for concurrent use.
type Buffer struct {
	Limit int

	head, tail []byte
	written    int64
}

// Write never fails.
func (b *Buffer) Write(p []byte) (int, error) {
	b.written += int64(len(p))
	n := min(len(p), b.Limit/2-len(b.head))
	b.head = append(b.head, p[:n]...)
	if len(b.tail) > 2*b.Limit {
		b.tail = append(b.tail[:0], b.end(b.tail)...)
	}
	b.tail = append(b.tail, b.end(p[n:])...)
	return len(p), nil
}

func (b *Buffer) end(p []byte) []byte { return p[max(0, len(p)-(b.Limit-b.Limit/2)):] }

// Written counts the bytes, kept or not.
func (b *Buffer) Written() int64 { return b.written }

// Parts returns what was kept, and how many bytes lay between.
func (b *Buffer) Parts() (head []byte, omitted int64, tail []byte) {
	tail = b.end(b.tail)
	return b.head, b.written - int64(len(b.head)+len(tail)), tail
}

// String returns what was kept as valid UTF-8, and says how much was not.
func (b *Buffer) String() string {
	head, omitted, tail := b.Parts()
	gap := ""
	if omitted > 0 {
		gap = fmt.Sprintf("\n[%d bytes left out]\n", omitted)
	}
	return strings.ToValidUTF8(string(head)+gap+string(tail), "\uFFFD")
}
