package compactor

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/internal/featureflag"
)

//go:embed summary.md
var instructions string

const (
	purpose = "compaction"
	// A transcript has this many bytes of a tool's input or result.
	toolBytes = 6000
	// Pieces are measured in bytes, at a rate that dense code does not beat.
	bytesPerToken = 3
	leastPiece    = 1000
)

var errNoSummary = errors.New("the model wrote no summary")

// summarise asks the agent's own model at the end of its cached conversation if
// it can, and else sends a transcript.
func (j *job) summarise(ctx context.Context, v *view, o order) (string, error) {
	window := v.ContextWindow
	if j.Model != "" {
		model, err := j.host.Model(ctx, j.Model)
		if err != nil {
			return "", fmt.Errorf("compaction.model: %w", err)
		}
		if model.Name != v.Model {
			return j.inPieces(ctx, v, o, model.ContextWindow)
		}
	}
	prompt := o.prompt(v.summary)
	if o.from > 0 {
		prompt += fmt.Sprintf("\nSummarise only the part from the user's message that starts with %q on. What came before it stays.", opening(v.Messages[o.from], 200))
	}
	needed := v.ContextTokens - v.size(o.to, len(v.Messages)) + events.EstimateTokens(len(prompt)) + v.summary
	if needed <= window && featureflag.CompactCachePrefix.On(ctx, j.host, j.scope.Ref) {
		summary, err := j.ask(ctx, v, events.CompleteRequest{History: o.to, Prompt: prompt, MaxOutput: v.summary})
		if events.CodeOf(err) != events.CodeOverflow && !errors.Is(err, errNoSummary) {
			return summary, err
		}
	}
	return j.inPieces(ctx, v, o, window)
}

// inPieces folds a transcript into a summary, oldest piece first. A piece that
// overflows is tried again smaller.
func (j *job) inPieces(ctx context.Context, v *view, o order, window int) (summary string, err error) {
	for rest := transcript(v.Messages[o.from:o.to]); rest != ""; {
		budget := min(v.summary, linesOf(window).summary)
		var earlier string
		if summary != "" {
			earlier = "<earlier-summary>\n" + summary + "\n</earlier-summary>\n"
		}
		task := o.prompt(budget)
		room := (linesOf(window).limit-budget)*bytesPerToken - len(earlier) - len(task)
		piece := clip.Cut(rest, max(room, 0))
		if len(piece) < min(len(rest), leastPiece) {
			return "", cmp.Or(err, fmt.Errorf("a window of %s tokens is too small for a summary", prose.Tokens(window)))
		}
		var next string
		next, err = j.ask(ctx, v, events.CompleteRequest{
			Model: j.Model, MaxOutput: budget,
			System: "You summarise transcripts of a coding agent's work. You never carry that work on.",
			Prompt: earlier + "<transcript>\n" + piece + "\n</transcript>\n\n" + task,
		})
		failure, _ := errors.AsType[*events.Error](err)
		switch {
		case err == nil:
			summary, rest = next, rest[len(piece):]
		case failure == nil || failure.Code != events.CodeOverflow:
			return "", err
		case failure.ContextWindow > 0 && failure.ContextWindow < window:
			window = failure.ContextWindow
		default:
			window /= 2
		}
	}
	return summary, nil
}

func (j *job) ask(ctx context.Context, v *view, r events.CompleteRequest) (string, error) {
	r.Ref, r.Purpose = j.scope.Ref, purpose
	done, err := j.host.Complete(ctx, r)
	if err != nil {
		return "", err
	}
	// What comes with a tool call is a remark on the work, and no summary of it.
	summary := strings.TrimSpace(done.Text)
	if summary == "" || done.StopReason == events.StopToolUse || done.StopReason == events.StopRefusal {
		return "", errNoSummary
	}
	if done.StopReason == events.StopMaxTokens {
		// One that fills its room is merely long. A budget may leave it far less.
		model, err := j.host.Model(ctx, cmp.Or(r.Model, v.Model))
		if err == nil && done.Usage.OutputTokens < min(r.MaxOutput, model.MaxOutput)*9/10 {
			return "", fmt.Errorf("the summary was cut off after %d tokens", done.Usage.OutputTokens)
		}
	}
	return summary, nil
}

func (o order) prompt(budget int) string {
	prompt := fmt.Sprintf("%s\nBe as brief as the facts allow, and stay under %d words.", instructions, budget/3)
	if o.focus != "" {
		prompt += "\nThe user wants the summary to attend to this: " + o.focus
	}
	return prompt
}

func transcript(messages []*events.Message) string {
	var text strings.Builder
	for _, m := range messages {
		for _, b := range m.Blocks {
			if label, body := describe(m, b); label != "" && b.Source != events.FromRecap {
				if b.Type != events.TextBlock {
					body = clip.Middle(body, toolBytes)
				}
				fmt.Fprintf(&text, "[%s]\n%s\n\n", label, body)
			}
		}
	}
	return text.String()
}

// describe has no label for reasoning, which is the model's own.
func describe(m *events.Message, b events.Block) (label, body string) {
	switch b.Type {
	case events.TextBlock:
		return string(m.Role), b.Text
	case events.ImageBlock:
		return string(m.Role), "(an image)"
	case events.ToolUseBlock:
		return "call of " + b.Name, string(b.Input)
	case events.ToolResultBlock:
		if b.IsError {
			return "tool error", b.Text
		}
		return "tool result", b.Text
	}
	return "", ""
}

// opening returns the start of a turn's prompt, which may follow other messages.
func opening(m *events.Message, limit int) string {
	for _, b := range m.Blocks {
		if b.Source == "" && b.Text != "" {
			return clip.Line(b.Text, limit)
		}
	}
	return "(an image)"
}
