package compactor

import (
	"slices"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
)

// inForce returns the user's current request, with what they have added to it
// since, if the order would summarise it.
func (v *view) inForce(o order) []*events.Message {
	start := v.request()
	if start < o.from || start >= o.to {
		return nil
	}
	request := *v.Messages[start]
	request.Blocks = slices.DeleteFunc(slices.Clone(request.Blocks), func(b events.Block) bool { return b.Source != "" && b.Source != events.FromUser })
	for _, m := range v.Messages[start+1 : o.to] {
		for _, b := range m.Blocks {
			if b.Source == events.FromUser {
				request.Blocks = append(request.Blocks, b)
			}
		}
	}
	// Whole, a huge request would leave no room to work in.
	shorten([]*events.Message{&request}, max(v.room()*2/3, v.summary), func(*events.Message, events.Block) bool { return true })
	return []*events.Message{&request}
}

// room is what a compacted view may hold besides its summary.
func (v *view) room() int { return max(v.warning-v.fixed()-v.summary, v.summary) }

// fit returns copies of the unread messages, without an earlier recap, which is
// about to be made anew. If they would fill the window alone it shortens the
// largest, though not the current request, and says so.
func (v *view) fit(from, to, room int) (fitted []*events.Message, cut bool) {
	var request *events.Message
	requestAt := v.request()
	for i := from; i < to; i++ {
		m := *v.Messages[i]
		if m.Blocks = slices.Clone(m.Blocks); m.Blocks[0].Source != events.FromRecap {
			fitted = append(fitted, &m)
		}
		if i == requestAt {
			request = &m
		}
	}
	return fitted, shorten(fitted, room, func(m *events.Message, b events.Block) bool {
		return m.Role == events.User && (m != request || b.Source != "")
	})
}

// shorten cuts the middles out of the largest texts that it may, until the
// messages take about room tokens. It reports whether it cut any.
func shorten(messages []*events.Message, room int, may func(*events.Message, events.Block) bool) (cut bool) {
	const leastBytes, noteBytes = 700, 50
	var texts []*string
	for _, m := range messages {
		for i, b := range m.Blocks {
			if may(m, b) {
				texts = append(texts, &m.Blocks[i].Text)
			} else {
				room -= events.EstimateTokens(len(b.Text) + len(b.Input))
			}
		}
	}
	slices.SortFunc(texts, func(a, b *string) int { return len(*a) - len(*b) })
	bytes := room * bytesPerToken
	for i, text := range texts {
		if share := max(bytes/(len(texts)-i), leastBytes); len(*text) > share {
			*text, cut = clip.Middle(*text, share-noteBytes), true
		}
		bytes -= len(*text)
	}
	return cut
}

func textTokens(messages []*events.Message) (tokens int) {
	for _, m := range messages {
		tokens += events.EstimateTokens(len(m.Text()))
	}
	return tokens
}
