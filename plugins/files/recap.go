package files

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	recapFiles    = 5
	recapTokens   = 50_000
	bytesPerToken = 3 // numbered code is dense
	// A window below smallWindow spares an eighth of its free tokens, and any other a quarter.
	smallWindow = 128_000
	// leastUseful is the shortest excerpt that is worth a place, in bytes.
	leastUseful = 1000
)

// recap reads the most recent files afresh. It passes over those that are gone,
// and those that the gate would ask about.
func (p *plugin) recap(ctx context.Context, host *sdk.Host, call events.ContextCall) (string, error) {
	marks, err := p.ledgers.Of(call.Ref).recent(ctx, host, call.Ref)
	if err != nil {
		return "", err
	}
	tokens := min(recapTokens, call.TokensLeft/4)
	if call.ContextWindow < smallWindow {
		tokens /= 2
	}
	room := tokens * bytesPerToken
	marks = marks[:max(0, min(len(marks), recapFiles, room/leastUseful))]

	var parts []string
	for i, m := range slices.Backward(marks) { // so that reading them keeps their order
		input := sdk.JSON(readInput{Path: m.Path, Offset: m.Line})
		result, err := host.Call(ctx, events.CallRequest{Ref: call.Ref, Name: "Read", Input: input, Quiet: true})
		if err != nil || result.Error != "" {
			continue
		}
		part := fmt.Sprintf("<file path=%q>\n%s\n</file>", m.Path, excerpt(result.Text, room/(i+1)))
		parts, room = append(parts, part), room-len(part)
	}
	if len(parts) == 0 {
		return "", ctx.Err()
	}
	return "The files that you used last, as they are now:\n" + strings.Join(parts, "\n"), nil
}

// excerpt keeps the whole lines of text that fit in limit bytes.
func excerpt(text string, limit int) string {
	if len(text) <= limit {
		return strings.TrimSuffix(text, "\n")
	}
	return text[:strings.LastIndexByte(text[:max(limit, 0)], '\n')+1] + "[Read the file for the rest.]"
}
