package compactor

// These filters wake the plugin a little before the warning line, which is at
// most 53K tokens, and at most a third of the window, from its end.
const (
	nearWarning     = "context_window - context_tokens <= min(53000, context_window / 3)"
	promptMayNotFit = "context_window > 0 && context_window - context_tokens - len(prompt) <= min(53000, context_window / 3)"
)

// lines are the sizes of a context, in tokens, at which something happens.
type lines struct {
	warning   int // the user is told
	threshold int // it is compacted
	limit     int // it takes no more
	summary   int // not a line: the most that a summary may take
}

func linesOf(window int) lines {
	summary := min(20_000, window/8)
	threshold := window - summary - min(13_000, window/10)
	return lines{
		warning:   threshold - min(20_000, window/10),
		threshold: threshold,
		limit:     window - min(12_500, window/16),
		summary:   summary,
	}
}
