package transcript

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
	"github.com/verboo-kernel/verboo/events"
)

// Stream takes a piece of the reply in progress, and returns the rows that it made final.
func (t *Transcript) Stream(text string) []string {
	if t.Joined {
		return nil
	}
	t.streamed.WriteString(text)
	return t.prose(t.reply.Write(text))
}

// Preview returns the end of the reply in progress, which is not final yet.
func (t *Transcript) Preview() []string {
	rows := t.reply.Preview()
	if len(rows) > 0 && !t.replying {
		return append([]string{""}, rows...)
	}
	return rows
}

func (t *Transcript) prose(rows []string) []string {
	if len(rows) == 0 || t.replying {
		return rows
	}
	t.replying = true
	return t.Block(rows)
}

// replied completes what was streamed from the whole message. Deltas may have
// been lost, and rows in the scrollback cannot be mended, so then it starts again.
func (t *Transcript) replied(m *events.Message) []string {
	var rows []string
	for _, block := range m.Blocks {
		if t.Expanded && block.Type == events.ReasoningBlock {
			rows = append(rows, t.Block(t.look.Note(look.Margin, t.look.Muted.Italic(true), block.Text))...)
		}
	}
	whole, streamed := m.Text(), t.streamed.String()
	if rest, ok := remainder(whole, streamed); ok {
		return append(rows, t.endReply(rest)...)
	}
	t.reply.Discard()
	if rest, ok := remainder(whole, streamed[:strings.LastIndexByte(streamed, '\n')+1]); ok {
		return append(rows, t.endReply(rest)...)
	}
	if t.dropReply() {
		rows = append(rows, t.Notice(t.look.Muted, "Part of that reply was lost on the way here. In full:")...)
	}
	return append(rows, t.endReply(whole)...)
}

// remainder returns what follows start in whole. White space that only whole has is
// passed over, since it joins a message's blocks and is never streamed.
func remainder(whole, start string) (rest string, ok bool) {
	for _, want := range start {
		for {
			r, size := utf8.DecodeRuneInString(whole)
			if r == want && size > 0 {
				whole = whole[size:]
				break
			}
			if unicode.IsSpace(want) { // the message was trimmed
				break
			}
			if !unicode.IsSpace(r) {
				return "", false
			}
			whole = whole[size:]
		}
	}
	return whole, true
}

func (t *Transcript) endReply(rest string) []string {
	rows := t.prose(append(t.reply.Write(rest), t.reply.End()...))
	t.dropReply()
	return rows
}

// dropReply forgets the reply in progress, and reports whether any of it was final.
func (t *Transcript) dropReply() (shown bool) {
	t.reply.End()
	t.streamed.Reset()
	shown, t.replying, t.Joined = t.replying, false, false
	return shown
}
