package chaos_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
)

// An audit holds the journals against witnesses that no fault can reach: what
// the model was sent, what commands did, and what the journals held before.
type audit struct {
	*e2e.World
	model    *model
	recorded map[string]bool // by the event's id
}

// afterRun fails if an event that was once in a journal is gone, or is there twice.
func (a *audit) afterRun() {
	now := map[string]bool{}
	for _, e := range a.Events() {
		if now[e.ID] {
			a.T.Errorf("a %s event was recorded twice", e.Name)
		}
		now[e.ID] = true
	}
	for id := range a.recorded {
		if !now[id] {
			a.T.Errorf("the event %s was lost", id)
		}
	}
	a.recorded = now
}

func (a *audit) afterAll(t tally, inbox string) {
	a.checkCalls(t)
	a.checkTasks(t)
	a.checkMessages(t, inbox)
	t["events recorded, none lost"] = len(a.recorded)
	t[string(cutStream)] = len(a.model.unfinished)
	t["rewrites of the history by the compactor"] = len(a.Events(events.HistoryRewritten))
	for _, e := range a.Events(events.ModelReplied) {
		if e.Purpose != "" {
			t["summaries"]++
		}
	}
}

var (
	effectWord = regexp.MustCompile(`effect-\d+\.`)
	promptText = regexp.MustCompile(`Do task \d+\.|Do a part, effect-\d+\.`)
)

func (a *audit) checkCalls(t tally) {
	results, asked, prompts := map[string]int{}, map[string]bool{}, map[string]bool{}
	for _, e := range a.Events(events.PostToolUse, events.PostToolUseFailure, events.ToolRefused) {
		results[e.ToolUseID]++
	}
	for _, e := range a.Events() {
		if e.Message == nil {
			continue
		}
		for _, prompt := range promptText.FindAllString(e.Message.Text(), -1) {
			prompts[prompt] = true
		}
		for _, call := range e.Message.Calls() {
			asked[effectWord.FindString(string(call.Input))] = true
			if results[call.ID] != 1 {
				a.T.Errorf("the call %s has %d results", call.ID, results[call.ID])
			}
		}
	}
	for _, r := range a.Model.Requests() {
		for _, result := range r.Results() {
			if results[result.ID] == 0 {
				a.T.Errorf("the model read a result of %s, which no journal has", result.ID)
			}
		}
		if prompt := promptText.FindString(r.LastUser()); prompt != "" && !prompts[prompt] {
			a.T.Errorf("the model read %q, which no journal has", prompt)
		}
	}
	effects, err := os.ReadFile(a.model.effects)
	e2e.NoError(a.T, err)
	ran := map[string]bool{}
	for word := range strings.FieldsSeq(string(effects)) {
		switch {
		case ran[word]:
			a.T.Errorf("%s ran twice", word)
		case slices.Contains(a.model.unfinished, word):
			a.T.Errorf("%s ran, though its reply was cut off", word)
		case !asked[word]:
			a.T.Errorf("%s ran, but no journal has its call", word)
		}
		ran[word] = true
	}
	t["commands run, none twice"] = len(ran)
}

func (a *audit) checkTasks(t tally) {
	ends, standIns := map[string]int{}, map[string]int{}
	for _, e := range a.Events(events.TaskCompleted) {
		ends[e.TaskID]++
		if ends[e.TaskID] > 1 {
			a.T.Errorf("%s ended twice", e.TaskID)
		}
	}
	for _, e := range a.Events(events.TaskStarted) {
		if ends[e.TaskID] == 0 {
			a.T.Errorf("%s of %s never ended", e.TaskID, e.AgentID)
		}
	}
	for _, e := range a.Events(events.AgentSpawned) {
		if e.StandsFor == "" {
			t["workers"]++
			continue
		}
		t["fallback agents"]++
		standIns[e.Spec.Settles]++
		if standIns[e.Spec.Settles] > 1 {
			a.T.Errorf("%s got two fallback agents", e.Spec.Settles)
		}
	}
	for _, e := range a.Events("ActionDecided") {
		if strings.HasPrefix(e.Text, "Started ") && standIns[e.TaskID] == 0 {
			a.T.Errorf("%s: %q, but no journal has that agent", e.TaskID, e.Text)
		}
	}
	t["tasks in all"] = len(ends)
}

// checkMessages wants one message to the team for each failed call, unless
// the rule was skipped: at its depth limit, or for a task that was stopped.
func (a *audit) checkMessages(t tally, inbox string) {
	messages := map[string]bool{}
	for line := range strings.Lines(inbox) {
		var m struct{ ID string }
		e2e.NoError(a.T, json.Unmarshal([]byte(line), &m))
		if messages[m.ID] {
			a.T.Errorf("the team got the message %s twice", m.ID)
		}
		messages[m.ID] = true
	}
	var due, excused int
	for _, e := range a.Events(events.PostToolUseFailure, "RuleDecided") {
		if e.Name == events.PostToolUseFailure && e.Outcome != events.Cancelled {
			due++
		} else if strings.HasPrefix(e.Text, "Rule tell skipped") {
			excused++
		}
	}
	// A message lapses if its task is stopped between the rule's firing and the action's end.
	var overtaken int
	stopped := a.Events(events.TaskStopped)
	for _, e := range a.Events("RuleDecided", "ActionDecided") {
		switch {
		case !slices.ContainsFunc(stopped, func(stop events.Event) bool { return stop.TaskID == e.TaskID }):
		case strings.HasPrefix(e.Text, "Rule tell fired"):
			overtaken++
		case e.Name == "ActionDecided" && e.Reason == "fired" && strings.Contains(string(e.Data), `"rule_id":"tell"`):
			overtaken--
		}
	}
	if missing := due - excused - len(messages); missing < 0 || missing > overtaken {
		a.T.Errorf("the team got %d messages about %d failed calls, and the rule passed over %d", len(messages), due, excused)
	}
	t["messages to the team, none twice"] = len(messages)
}

// story lists the events that explain a failure.
func (a *audit) story() string {
	var story strings.Builder
	for _, e := range a.Events() {
		if e.Outcome != "" && e.Name != events.PostToolUse || e.Text != "" || e.Name == events.TaskStarted || e.Name == events.AgentSpawned {
			fmt.Fprintf(&story, "%s %s %s %s %s %s %.200q\n", e.Time.Format("04:05.000"), e.AgentID, e.TaskID, e.Name, e.ToolUseID, e.Outcome, e.Error+e.Text)
		}
	}
	return story.String()
}
