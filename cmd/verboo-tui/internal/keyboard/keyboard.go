// Package keyboard keeps a paste in one piece on its way to Bubble Tea, whose
// reader gives up on half a character or half a marker after a short wait, as
// happens over a slow link.
package keyboard

import (
	"bytes"
	"os"
	"unicode/utf8"
)

const (
	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"
	// pastedEscape replaces an escape in a paste, which would be read as a key.
	pastedEscape = "␛"
)

// A Keyboard is a terminal's input.
type Keyboard struct {
	*os.File
	held    []byte // the start of a character or marker
	pasting bool
}

// Read passes on all that is whole. That may be nothing.
func (k *Keyboard) Read(p []byte) (int, error) {
	n, err := k.File.Read(p[:len(p)/len(pastedEscape)-len(pasteEnd)])
	in := append(k.held, p[:n]...)
	out := p[:0]
	for len(in) > 0 && utf8.FullRune(in) {
		marker, unmistakable := pasteStart, 3 // "\x1b" and "\x1b[" are keys too
		if k.pasting {
			marker, unmistakable = pasteEnd, 1
		}
		_, size := utf8.DecodeRune(in)
		switch {
		case bytes.HasPrefix(in, []byte(marker)):
			k.pasting, size = !k.pasting, len(marker)
			out = append(out, marker...)
		case len(in) >= unmistakable && bytes.HasPrefix([]byte(marker), in):
			k.held = in
			return len(out), err
		case k.pasting && in[0] == '\x1b':
			out = append(out, pastedEscape...)
		default:
			out = append(out, in[:size]...)
		}
		in = in[size:]
	}
	k.held = in
	return len(out), err
}
