package hookchain

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/wire"
)

// How much of an earlier attempt a fallback is told.
const (
	maxListed  = 30
	wordsBytes = 1000
)

//go:embed brief.md
var briefing string

// brief returns a fallback's prompt: the rule's own text, then the facts.
func (r *round) brief(ctx context.Context, ruleText, isolation string) (string, error) {
	e := r.event
	var b strings.Builder
	section := func(tag, text string) {
		if text != "" {
			fmt.Fprintf(&b, "\n<%s>\n%s\n</%[1]s>\n", tag, text)
		}
	}
	if ruleText != "" {
		b.WriteString(ruleText + "\n\n")
	}
	b.WriteString(briefing)
	if isolation == "" {
		b.WriteString("You work in the same folder, with its changes still in place.\n")
	} else {
		b.WriteString("You may have a checkout of your own: see which of its changes are there.\n")
	}
	if r.family.originWaits() {
		b.WriteString("That agent is waiting, and goes on with the task once it has your report. Clear what stopped it, ")
		if e.Options["verify"] != "" {
			b.WriteString("make the verify command pass, ")
		}
		b.WriteString("and say what it should do next.\n")
	}
	section("original_task", e.TaskDescription)
	section("verify_command", e.Options["verify"])
	section("failure", strings.TrimSpace(strings.Join([]string{
		describe(e), clip.Ends(string(e.ToolInput), wordsBytes), clip.Ends(e.Error, errorBytes),
	}, "\n")))
	for _, agent := range r.family.attempts() {
		account, err := r.account(ctx, agent)
		if err != nil {
			return "", err
		}
		section("earlier_attempt", account)
	}
	return b.String(), nil
}

// taskJournal asks for the events of an agent's latest task.
func taskJournal(agent events.Agent, names ...events.Name) events.JournalRequest {
	return events.JournalRequest{Ref: agent.Ref, Names: names, Filter: fmt.Sprintf("task_id == %q", agent.TaskID)}
}

// account tells what an agent and its workers changed and ran, and how it ended.
func (r *round) account(ctx context.Context, agent events.Agent) (string, error) {
	var changed, ran, ending []string
	for _, member := range r.family.withWorkers(agent) {
		for e, err := range r.host.Journal(ctx, taskJournal(member, events.PostToolUse, events.PostToolUseFailure, events.TaskCompleted)) {
			if err != nil {
				return "", err
			}
			var input struct {
				Path    string `json:"file_path"`
				Command string `json:"command"`
			}
			_ = wire.Unmarshal(e.ToolInput, &input) // other tools have other arguments
			cause, _, _ := strings.Cut(e.Error, "\n")
			switch {
			case e.Name == events.TaskCompleted && member.AgentID == agent.AgentID:
				ending = []string{"Outcome: " + line(string(e.Outcome)+". "+cause)}
				if e.LastAssistantMessage != "" {
					ending = append(ending, "Its last words: "+clip.Ends(e.LastAssistantMessage, wordsBytes))
				}
			case input.Command != "":
				ran = append(ran, fmt.Sprintf("%s (%s)", line(input.Command), cmp.Or(line(cause), "ok")))
			case e.Name != events.PostToolUse || !e.Writes && e.Diff == "":
			case input.Path == "":
				ran = append(ran, line(e.ToolName+" "+string(e.ToolInput)))
			case !slices.Contains(changed, input.Path):
				changed = append(changed, input.Path)
			}
		}
	}
	return strings.Join(slices.Concat(list("Files changed", changed), list("Ran", ran), ending), "\n"), nil
}

// list keeps the latest items.
func list(title string, items []string) []string {
	if len(items) == 0 {
		return []string{title + ": nothing"}
	}
	lines := []string{title + ":"}
	if earlier := len(items) - maxListed; earlier > 0 {
		lines, items = append(lines, fmt.Sprintf("- (%d earlier)", earlier)), items[earlier:]
	}
	for _, item := range items {
		lines = append(lines, "- "+item)
	}
	return lines
}
