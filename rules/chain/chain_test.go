package chain

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/rules/filter"
)

var midnight = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

func parse(text string) (*Config, []Problem) {
	return Parse(events.Setting{File: "rules.json", Line: 1, Value: []byte(text)})
}

func mustParse(t interface{ Fatalf(string, ...any) }, text string) *Config {
	c, problems := parse(text)
	if c == nil {
		t.Fatalf("%v", problems)
	}
	return c
}

func oneRule(trigger, condition string) string {
	return fmt.Sprintf(`{"rules": [{"id": "r", "trigger": {%s}, "condition": {%s}, "actions": [{"type": "notify_team"}]}]}`, trigger, condition)
}

func deployFailure() *events.Event {
	return &events.Event{
		ID: "e1", Time: midnight, Name: events.PostToolUseFailure, Outcome: events.Failed, ToolName: "Bash",
		Error:     "Exit code 2\nConnection REFUSED by Überserver",
		ToolInput: []byte(`{"command": "make deploy", "timeout": 5000, "env": {"stage": "prod"}, "args": ["a", "b"]}`),
	}
}

func TestEveryErrorIsReportedWithItsPlace(t *testing.T) {
	c, problems := parse(`{"version": 2, "maxChainDepth": 11, "rules": [
		{"id": "a", "trigger": {"event": "TaskComplete", "outcome": "cancelled"}, "actions": []},
		{"id": "a", "trigger": {"event": "Stop", "outcome": "unknown", "outcomes": []}, "cooldownMs": -1,
		 "conditon": {}, "actions": [{"type": "page"}, {"type": "notify_team", "recipients": "*"}]},
		{"trigger": {"event": "ChainSettled"}, "condition": {"expr": "tool_nam == 1"}, "actions": [{"type": "spawn_fallback_agent"}]},
		{"id": "d", "trigger": {"event": "Stop"}, "condition": {"expr": "seen('soon') > 1"}, "actions": [null], "id": "e"},
		7]}`)
	want := []string{
		"rules.json:1: error: version: must be 1",
		"rules.json:1: error: maxChainDepth: must be a whole number from 0 to 10",
		`rules.json:2: error: rules[0].trigger.event: "TaskComplete" is not one of TaskCompleted,`,
		`rules.json:2: error: rules[0].trigger.outcome: "cancelled" is not one of success,`,
		"rules.json:2: error: rules[0].actions: needs at least one action",
		`rules.json:3: error: rules[1].id: "a" is already taken by rules[0].id`,
		`rules.json:3: error: rules[1].trigger.outcomes: give "outcome" or "outcomes", not both`,
		"rules.json:3: error: rules[1].cooldownMs: must be a whole number",
		"rules.json:4: error: rules[1].conditon: unknown key",
		`rules.json:4: error: rules[1].actions[0].type: "page" is not one of`,
		"rules.json:4: error: rules[1].actions[1].recipients: must be a list",
		"rules.json:5: error: rules[2].id: is missing",
		"rules.json:5: error: rules[2].condition.expr: unknown name tool_nam, at character 1",
		"rules.json:5: error: rules[2].actions[0].type: a rule on ChainSettled cannot spawn",
		`rules.json:6: error: rules[3].condition.expr: seen("soon"): the window must be`,
		"rules.json:6: error: rules[3].actions[0]: must not be null",
		"rules.json:6: error: rules[3].id: is given twice",
		"rules.json:7: error: rules[4]: must be an object",
	}
	if c != nil || len(problems) != len(want) {
		t.Fatalf("config %v, with %d problems: %v", c, len(problems), problems)
	}
	for i, p := range problems {
		if !strings.HasPrefix(p.String(), want[i]) {
			t.Errorf("got  %s\nwant %s", p, want[i])
		}
	}
}

func TestWarnings(t *testing.T) {
	const task, tool = `"event": "TaskCompleted"`, `"event": "PostToolUseFailure"`
	for _, c := range []struct{ file, want string }{
		{oneRule(task+`, "outcome": "failed"`, ``), "no rule covers a task that times out"},
		{oneRule(task, `"taskStatuses": ["failed"]`), "no rule covers a task that times out"},
		{oneRule(task, `"toolNames": ["Bash"]`), "names no tool"},
		{oneRule(task, `"expr": "error != '' && tool_name == 'Bash'"`), `tool_name == "Bash" is always false`},
		{oneRule(task+`, "outcome": "timeout"`, `"taskStatuses": ["completed"]`), "status is one of: timeout"},
		{oneRule(task+`, "outcome": "success"`, `"errorIncludes": ["x"]`), "a success has no error"},
		{oneRule(tool+`, "outcome": "timeout"`, ``), `has the outcome "failed"`},
		{oneRule(tool+`, "outcome": "success"`, ``), "can never hold"},
		{oneRule(tool, `"taskStatuses": ["failed"]`), "has no task status"},
		{oneRule(tool, `"eventFieldEquals": {"meta.source": "cron"}`), `no field "meta"`},
		{oneRule(tool, `"eventFieldEquals": {"chain_depth": "0"}`), "values such as 0"},
		{oneRule(`"event": "TeammateIdle"`, ``), "only if a plugin does"},
		{strings.Replace(oneRule(tool, ``), `"notify_team"`, `"notify_team", "summary": "${EROR} ${ERROR}"`, 1), "${EROR} is no placeholder"},
	} {
		config, problems := parse(c.file)
		if config == nil || len(problems) != 1 || !strings.Contains(problems[0].Message, c.want) {
			t.Errorf("%s\ngot %v, want one warning with %q", c.file, problems, c.want)
		}
	}
}

func TestDefaultsAndOverrides(t *testing.T) {
	c := mustParse(t, `{"model": "other/setting", "hookChains": {"defaultCooldownMs": 0, "rules": [
		{"id": "a", "trigger": {"event": "Stop"}, "actions": [{"type": "notify_team"}]},
		{"id": "b", "trigger": {"event": "Stop"}, "maxDepth": 1, "cooldownMs": 5e3, "dedupWindowMs": 7,
		 "actions": [{"type": "notify_team"}, {"type": "notify_team", "dedupWindowMs": 0}]}]}}`)
	a, b := c.Rules[0], c.Rules[1]
	got := fmt.Sprint(a.MaxDepth, a.Cooldown, a.Actions[0].DedupWindow, b.MaxDepth, b.Cooldown, b.Actions[0].DedupWindow, b.Actions[1].DedupWindow)
	if want := "2 0s 30s 1 5s 7ms 0s"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestConditions(t *testing.T) {
	for condition, want := range map[string]string{
		`"toolNames": ["Edit", "Bash"], "errorIncludes": ["nope", "refused BY über"]`: "",
		`"toolNames": ["Bash"], "errorIncludes": ["timeout"]`:                         `errorIncludes: the error has none of ["timeout"]`,
		`"toolNames": ["Edit"]`:      `toolNames: "Bash" is not one of Edit`,
		`"taskStatuses": ["failed"]`: `taskStatuses: "" is not one of failed`,
		`"eventFieldEquals": {"tool_input.env.stage": "prod", "tool_input.timeout": 5000, "tool_input.args.1": "b"}`: "",
		`"eventFieldEquals": {"is_interrupt": false, "chain_depth": 0, "tool_input.absent.deeper": null}`:            "",
		`"eventFieldEquals": {"tool_input.timeout": "5000"}`:                                                         `eventFieldEquals: tool_input.timeout is 5000, not "5000"`,
		`"eventFieldEquals": {"tool_input.args": "a"}`:                                                               `eventFieldEquals: tool_input.args is`,
		`"expr": "tool_name == \"Bash\" && tool_input.command contains \"deploy\""`:                                  "",
		`"expr": "tool_name == 'Edit' || tool_input['env'].stage == 'prod' and not (error contains 'fine')"`:         "",
		`"expr": "tool_name == 'Bash' && tool_input.env.stage == 'pro'"`:                                             "expr is false",
		`"expr": "tool_input.file_path contains 'deploy'"`:                                                           "expr is false",
	} {
		c, e := mustParse(t, oneRule(`"event": "PostToolUseFailure"`, condition)), deployFailure()
		got := c.Mismatch(c.Rules[0], e, &Ledger{})
		if matched := len(c.Match(e, &Ledger{})) == 1; matched != (want == "") || matched != (got == "") || !strings.HasPrefix(got, want) {
			t.Errorf("%s: matched %v, explained %q, want %q", condition, matched, got, want)
		}
	}
}

func TestAFailingExpressionIsASkipWithItsCause(t *testing.T) {
	c, e, ledger := mustParse(t, oneRule(`"event": "PostToolUseFailure"`, `"expr": "tool_input.retries > 2"`)), deployFailure(), &Ledger{}
	d := ledger.Decide(e, c.Match(e, ledger), Situation{})
	if len(d) != 1 || d[0].Reason != ConditionError || !strings.Contains(d[0].Detail, "invalid operation") {
		t.Errorf("got %+v", d)
	}
}

func TestSeenCountsTheTriggerInItsWindow(t *testing.T) {
	c, ledger := mustParse(t, oneRule(`"event": "PostToolUseFailure", "outcome": "failed"`, `"expr": "seen('10m') >= 3"`)), &Ledger{}
	var got []int
	for _, minute := range []int{0, 1, 1, 2, 11, 30} { // the second is delivered twice
		e := deployFailure()
		e.ID, e.Time = fmt.Sprint(minute), midnight.Add(time.Duration(minute)*time.Minute)
		ledger.Observe(e, c.Lookback(e))
		got = append(got, len(c.Match(e, ledger)))
	}
	if fmt.Sprint(got) != "[0 0 0 1 0 0]" {
		t.Errorf("matches: %v", got)
	}
}

func TestWantsLeavesOutWhatNoRuleCanMatch(t *testing.T) {
	_, source := mustParse(t, oneRule(`"event": "PostToolUse"`, `"toolNames": ["Bash", "a\"b"]`)).Wants()
	wants, err := filter.Compile(source)
	if err != nil {
		t.Fatal(err)
	}
	for tool, want := range map[string]bool{"Bash": true, `a"b`: true, "Read": false} {
		if got, _ := wants.Match(filter.FieldsOf(&events.Event{Name: events.PostToolUse, Outcome: events.Success, ToolName: tool})); got != want {
			t.Errorf("%s: wanted is %v", tool, got)
		}
	}
}

func TestTheSameFailure(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"--- FAIL: TestSum (0.00s)\nFAIL\tshop\t0.004s", "--- FAIL: TestSum (1.20s)\nFAIL\tshop\t1m2.31s", true},
		{"2026-03-01T02:00:07.123Z lost pid 812", "2026-03-02T11:59:00.9Z lost pid 77", true},
		{"529 req_011CXa4fT2 at 0xc000123, 127.0.0.1:41233", "529 req_9zzQb7PPk1 at 0xc000f00, 127.0.0.1:50001", true},
		{"job 0b9f3c1e-aaaa-4bbb-8ccc-0123456789ab in /tmp/tmp.Xy12Zq", "job 77777777-1234-4abc-9def-ba9876543210 in /tmp/tmp.aaBB00", true},
		{"Exit code 1", "Exit code 2", false},
		{"sum_test.go:12: got 3", "sum_test.go:12: got 4", false},
		{"FAIL TestSum", "FAIL TestTax", false},
	} {
		a, b := deployFailure(), deployFailure()
		a.Error, b.Error, b.ID, b.ToolUseID, b.SessionID = c.a, c.b, "e2", "call2", "s2"
		if got := fingerprint(a) == fingerprint(b); got != c.same {
			t.Errorf("%q and %q: same is %v", c.a, c.b, got)
		}
	}
	other := deployFailure()
	other.ToolInput = []byte(`{"command": "make lint"}`)
	if fingerprint(other) == fingerprint(deployFailure()) {
		t.Error("two commands that fail alike are one failure")
	}
}

func TestFillKeepsTextAsTextAndBoundsIt(t *testing.T) {
	e := deployFailure()
	e.Error, e.TaskSubject = "bad ${RULE_ID} $1", "${ERROR}"
	if got := Fill("${RULE_ID} ${OUTCOME}: ${ERROR} / ${TASK_SUBJECT} ${HOME}", &Rule{ID: "r"}, e); got != "r failed: bad ${RULE_ID} $1 / ${ERROR} ${HOME}" {
		t.Errorf("got %q", got)
	}
	e.Error = "Exit code 1\n" + strings.Repeat("é", 1<<18) + "the cause"
	e.ToolInput = []byte(`{"command": "make", "content": "` + strings.Repeat("x", 1<<18) + `", "list": [` + strings.Repeat("1,", 1<<14) + `1]}`)
	got := Fill("${ERROR}", &Rule{}, e)
	if len(got) > valueBytes+10 || !utf8.ValidString(got) || !strings.HasPrefix(got, "Exit code 1") || !strings.HasSuffix(got, "the cause") {
		t.Errorf("a long error became %d bytes: %.40q", len(got), got)
	}
	var payload events.Event
	got = Fill("${PAYLOAD_JSON}", &Rule{}, e)
	if err := json.Unmarshal([]byte(got), &payload); err != nil || len(got) > 2*valueBytes || !strings.Contains(string(payload.ToolInput), `"command":"make"`) {
		t.Errorf("a long payload became %d bytes: %v", len(got), err)
	}
}

func TestSchemaAgreesWithTheParser(t *testing.T) {
	var schema jsonschema.Schema
	if err := json.Unmarshal([]byte(Schema), &schema); err != nil {
		t.Fatal(err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprint(schema.Defs["trigger"].Properties["event"].Enum), fmt.Sprint(lifecycle); got != want {
		t.Errorf("events: %s, want %s", got, want)
	}
	const full = `{"$schema": "x", "version": 1, "enabled": true, "maxChainDepth": 10, "defaultCooldownMs": 0, "defaultDedupWindowMs": 1, "rules": [
		{"id": "a", "description": "d", "enabled": true, "cooldownMs": 1, "dedupWindowMs": 1, "maxDepth": 1, "trigger": {"event": "Stop", "outcomes": ["unknown"]},
		 "condition": {"toolNames": ["t"], "taskStatuses": ["s"], "errorIncludes": ["e"], "eventFieldEquals": {"cwd": "/"}, "expr": "true"},
		 "actions": [
			{"type": "spawn_fallback_agent", "id": "s", "enabled": true, "dedupWindowMs": 1, "description": "d", "promptTemplate": "p", "agentType": "a", "model": "m"},
			{"type": "notify_team", "teamName": "t", "recipients": ["*"], "summary": "s", "messageTemplate": "m"},
			{"type": "warm_remote_capacity", "createDefaultEnvironmentIfMissing": true}]}]}`
	for file, valid := range map[string]bool{
		full:                                     true,
		`{"hookChains": ` + full + `}`:           true,
		strings.Replace(full, `: 10`, `: 11`, 1): false,
		strings.Replace(full, `"outcomes"`, `"outcome": "failed", "outcomes"`, 1): false,
		strings.Replace(full, `"teamName"`, `"model"`, 1):                         false,
		strings.Replace(full, `"id": "a", `, ``, 1):                               false,
	} {
		var value any
		if err := json.Unmarshal([]byte(file), &value); err != nil {
			t.Fatal(err)
		}
		c, problems := parse(file)
		if err := resolved.Validate(value); (err == nil) != valid || (c != nil) != valid {
			t.Errorf("%s\nwant valid %v; the schema says %v and the parser %v", file, valid, err, problems)
		}
	}
}

func BenchmarkMatch1000Rules(b *testing.B) {
	for name, condition := range map[string]string{
		"expr":   `"expr": "tool_name == 'Bash' && tool_input.command contains 'deploy-%d'"`,
		"error":  `"toolNames": ["Bash"], "errorIncludes": ["code %d!"]`,
		"fields": `"eventFieldEquals": {"tool_input.env.stage": "%d"}`,
	} {
		rules := make([]string, 1000)
		for i := range rules {
			rules[i] = fmt.Sprintf(`{"id": "%d", "trigger": {"event": "PostToolUseFailure"}, "condition": {`+condition+`}, "actions": [{"type": "notify_team"}]}`, i, i)
		}
		c, e := mustParse(b, `{"rules": [`+strings.Join(rules, ",")+`]}`), deployFailure()
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				c.Match(e, &Ledger{})
			}
		})
	}
}
