package chain

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/userjson"
)

func FuzzFill(f *testing.F) {
	f.Add("${RULE_ID}: ${ERROR}", "exit ${TASK_ID}", uint16(1))
	f.Add("${${ERROR}}", "ação\x00", uint16(3000))
	f.Fuzz(func(t *testing.T, template, text string, times uint16) {
		if !utf8.ValidString(template+" "+text) || len(text)*int(times) > 1<<20 {
			t.Skip("events are valid UTF-8")
		}
		value := strings.Repeat(text, int(times))
		rule, e := &Rule{ID: "r"}, &events.Event{Name: events.TaskCompleted, Error: value, TaskSubject: value, TaskDescription: value}
		filled := Fill(template, rule, e)
		if most := len(template) + strings.Count(template, "${")*2*valueBytes; len(filled) > most || !utf8.ValidString(filled) {
			t.Errorf("%d bytes, at most %d; valid UTF-8: %v", len(filled), most, utf8.ValidString(filled))
		}
		if got := Fill("${ERROR}", rule, e); len(value) <= valueBytes && got != value {
			t.Errorf("the error %q became %q", value, got)
		}
		if payload := Fill("${PAYLOAD_JSON}", rule, e); !json.Valid([]byte(payload)) {
			t.Errorf("the payload is not JSON: %.200q", payload)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add(`{"rules": [{"id": "a", "trigger": {"event": "TaskCompleted", "outcomes": ["failed"]}, "cooldownMs": 1e3,
		"condition": {"expr": "seen(\"10m\") > 1", "eventFieldEquals": {"tool_input.command": "x"}, "errorIncludes": ["y"]},
		"actions": [{"type": "notify_team", "summary": "${ERROR}", "recipients": ["*"]}, {"type": "spawn_fallback_agent"}]}]}`)
	f.Add(`{"hookChains": {"version": 1, "maxChainDepth": 11, "rules": null}} // comment`)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := userjson.Parse("rules.json", text)
		if err != nil {
			return
		}
		config, problems := Parse(file)
		if broken := slices.ContainsFunc(problems, func(p Problem) bool { return !p.Warning }); broken != (config == nil) {
			t.Errorf("config %v with problems %v", config, problems)
		}
	})
}
