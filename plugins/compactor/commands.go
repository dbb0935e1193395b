package compactor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

func (p *plugin) compactCommand(ctx context.Context, host *sdk.Host, call events.CommandCall) (events.CommandResult, error) {
	j, err := p.begin(ctx, host, call.Scope)
	if err != nil {
		return events.CommandResult{}, err
	}
	j.work.Lock()
	defer j.work.Unlock()
	before, err := j.readView(ctx, 0)
	if err != nil {
		return events.CommandResult{}, err
	}
	if err := j.compactOrUndo(ctx, before, strings.TrimSpace(call.Text)); err != nil {
		return events.CommandResult{}, err
	}
	j.warned, j.unproven = false, 0
	after, err := j.outline(ctx)
	output := fmt.Sprintf("The context went from %s to %s of %s tokens.", prose.Tokens(before.ContextTokens), prose.Tokens(after.ContextTokens), prose.Tokens(after.ContextWindow))
	return events.CommandResult{Output: output}, err
}

func (j *job) compactOrUndo(ctx context.Context, v *view, arguments string) error {
	if arguments == "undo" {
		return j.host.Rewrite(ctx, events.RewriteRequest{Ref: j.scope.Ref, Version: v.Version, Undo: true, Text: "Took back the last compaction."})
	}
	o, err := v.parse(arguments)
	if err != nil {
		return err
	}
	if err := j.compact(ctx, v, o); err != nil {
		return err
	}
	return j.resetFailures(ctx)
}

// parse reads "[up_to N | from N] [focus]". A focus may start with the word "from".
func (v *view) parse(arguments string) (order, error) {
	o := order{trigger: "manual", focus: arguments, to: len(v.Messages)}
	words := append(strings.Fields(arguments), "", "")
	n, notNumber := strconv.Atoi(words[1])
	if words[0] != "up_to" && (words[0] != "from" || notNumber != nil && words[1] != "") {
		return o, nil
	}
	turns := v.turns()
	if notNumber != nil || n < 1 || n > len(turns) {
		return o, events.Errorf(events.CodeInvalid, "/compact %s needs the number of a turn; /context lists the %s", words[0], prose.Count(len(turns), "turn"))
	}
	o.focus = strings.Join(words[2:len(words)-2], " ")
	if words[0] == "from" {
		o.from = turns[n-1]
	} else if n < len(turns) {
		o.to = turns[n]
	}
	return o, nil
}

func (p *plugin) contextCommand(ctx context.Context, host *sdk.Host, call events.CommandCall) (events.CommandResult, error) {
	j, err := p.begin(ctx, host, call.Scope)
	if err != nil {
		return events.CommandResult{}, err
	}
	v, err := j.readView(ctx, 0)
	if err != nil {
		return events.CommandResult{}, err
	}
	var out strings.Builder
	fmt.Fprintf(&out, "Context: %s of %s tokens (%d%%). ", prose.Tokens(v.ContextTokens), prose.Tokens(v.ContextWindow), 100*v.ContextTokens/max(v.ContextWindow, 1))
	if j.automatic() {
		fmt.Fprintf(&out, "Compacts at %s", prose.Tokens(v.threshold))
	} else {
		out.WriteString("Auto-compaction is off")
	}
	fmt.Fprintf(&out, "; full at %s.\n\n", prose.Tokens(v.limit))
	if len(v.Messages) == 0 {
		return events.CommandResult{Output: out.String() + "The system prompt and the tools count from the first prompt on."}, nil
	}
	out.WriteString("Estimated parts:\n")
	parts := v.parts()
	largestFirst := func(a, b string) int { return cmp.Or(parts[b]-parts[a], strings.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(parts), largestFirst) {
		if parts[name] > 0 {
			fmt.Fprintf(&out, "%7s  %s\n", prose.Tokens(parts[name]), name)
		}
	}
	starts := append(v.turns(), len(v.Messages))
	out.WriteString("\nTurns:\n")
	for i, start := range starts[:len(starts)-1] {
		fmt.Fprintf(&out, "%3d. %6s  %s\n", i+1, prose.Tokens(v.size(start, starts[i+1])), opening(v.Messages[start], 60))
	}
	return events.CommandResult{Output: strings.TrimSpace(out.String())}, nil
}

// parts estimates the tokens of each kind of content.
func (v *view) parts() map[string]int {
	parts := map[string]int{"tool list": v.ToolTokens}
	for section, tokens := range v.SystemTokens {
		parts["system prompt: "+section] = tokens
	}
	for i, m := range v.Messages {
		kind := "prompts and messages"
		switch {
		case m.Role == events.Assistant:
			kind = "replies and tool calls"
		case m.Blocks[0].Type == events.ToolResultBlock:
			kind = "tool results"
		case m.Blocks[0].Source == summarySource:
			kind = "summaries"
		case m.Blocks[0].Source == events.FromRecap:
			kind = "put back after compaction"
		}
		parts[kind] += v.Tokens[i]
	}
	return parts
}
