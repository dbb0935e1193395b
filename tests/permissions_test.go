package tests

import (
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func TestEveryPartOfACommandIsJudged(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"default", "bypassPermissions"} {
		w := e2e.New(t, scripted.Shell("echo a && echo b", "echo a && touch m", "echo a; touch m", "echo a | touch m", "echo a\ntouch m", "echo $(touch m)"),
			scripted.Say("Done."))

		w.Headless("go", "--permission-mode", mode, "--allowedTools", "Bash(echo *)", "--disallowedTools", "Bash(touch *)")

		results := w.Model.WaitRequests(2)[1].Results()
		if w.Exists("m") || results[0].Text != "a\nb" {
			t.Errorf("%s: %+v", mode, results)
		}
		for _, result := range results[1:] {
			e2e.Contains(t, result.Text, "Bash(touch *)", "denies")
		}
	}
}

func TestAHeadlessRefusalNamesTheFlagThatLiftsIt(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Shell("touch m"), scripted.Say("I may not."), scripted.Shell("touch m"), scripted.Say("Done."))

	e2e.Contains(t, w.Headless("go").Want(3).Stderr, "--allowedTools 'Bash(touch m)'")
	if w.Exists("m") {
		t.Fatal("the command ran")
	}
	w.Headless("go", "--allowedTools", "Bash(touch m)").Want(0)
	if !w.Exists("m") {
		t.Error("the flag did not let the command run")
	}
}

func TestAHeadlessWorkersRefusalIsListed(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Call("Agent", scripted.Args{"prompt": "the errand"}), scripted.Say("It could not."))
	w.Model.Thread("the errand", scripted.Shell("touch m"), scripted.Say("I may not."))

	_, denials, _ := strings.Cut(w.Headless("go", "--output-format", "json").Want(3).Stdout, `"permission_denials"`)

	e2e.Contains(t, denials, "touch m")
}

func TestAnsweringOnceNoAndAlways(t *testing.T) {
	t.Parallel()
	const command = "echo x | tee -a count"
	w := e2e.New(t, scripted.Shell(command, command, command, command), scripted.Say("Done."), scripted.Shell(command), scripted.Say("Done."))
	s := w.Open()

	s.Submit("go")
	for _, answer := range []events.Answer{{Yes: true}, {Reason: "Not now."}, {Yes: true, Always: true}} {
		s.Question().Answer(answer)
	}
	s.Settled()
	s.Close()
	w.Headless("again").Want(0)

	e2e.Contains(t, w.Model.Requests()[1].Results()[1].Text, "Not now.")
	if count := w.Read("count"); count != "x\nx\nx\nx\n" || w.Exists(".verboo") {
		t.Errorf("count holds %q, or the approval was saved in the project", count)
	}
}

func TestSimultaneousQuestionsNameTheirAskers(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	var spawns []scripted.Reply
	for _, name := range []string{"red", "green", "blue"} {
		spawns = append(spawns, scripted.Call("Agent", scripted.Args{"prompt": "paint it " + name, "description": name}))
		w.Model.Thread("paint it "+name, scripted.Shell("touch "+name), scripted.Say("Painted."))
	}
	w.Model.Add(scripted.Calls(spawns...), scripted.Say("Done."))
	s := w.Open()

	s.Submit("go")
	for _, q := range []*e2e.Question{s.Question(), s.Question(), s.Question()} {
		e2e.Contains(t, string(q.ToolInput), "touch "+q.TaskSubject+`"`)
		q.Answer(events.Answer{Yes: q.TaskSubject == "green"})
	}
	s.Settled()

	if w.Exists("red") || !w.Exists("green") || w.Exists("blue") {
		t.Error("an answer reached the wrong worker")
	}
}

func TestSecretsAndSettingsAskUnderAcceptEdits(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Calls(
		scripted.Read(".env"), scripted.Shell("cat .env"),
		scripted.Call("Grep", scripted.Args{"pattern": "WORD", "output_mode": "content"}),
		scripted.Write(".git/hooks/pre-commit", "x"),
		scripted.Write(".verboo/settings.json", "{}"),
		scripted.Write("plain", "x"),
	), scripted.Say("Done."))
	w.Write(".env", "WORD=swordfish\n")

	w.Headless("go", "--permission-mode", "acceptEdits").Want(3)

	if w.Model.Requests()[1].Contains("swordfish") || w.Exists(".git/hooks") || w.Exists(".verboo") || !w.Exists("plain") {
		t.Errorf("%+v", w.Model.Requests()[1].Results())
	}
}

func TestPlanModeBeatsAllowRules(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Model.Handle(func(r *scripted.Request) scripted.Reply {
		if len(r.Results()) > 0 {
			return scripted.Say("Done.")
		}
		return scripted.Calls(scripted.Shell("cat f", "echo x > f", "sed -i s/old/new/ f"), scripted.Write("g", "x"))
	})
	w.Write("f", "old")

	w.Headless("go", "--permission-mode", "plan", "--allowedTools", "Bash,Edit,Write")

	if results := w.Model.WaitRequests(2)[1].Results(); results[0].Text != "old" || w.Read("f") != "old" || w.Exists("g") {
		t.Errorf("%+v", results)
	}
}

func TestAnAgentsDefaultsNeverLiftTheUsersRules(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Call("Agent", scripted.Args{"prompt": "the errand", "subagent_type": "builder"}), scripted.Shell("touch main"), scripted.Say("Done."))
	w.Model.Thread("the errand", scripted.Shell("touch worker", "mkdir denied"), scripted.Say("Built."))
	w.Write("~/.agents/agents/builder.md", "---\nname: builder\ndescription: Builds\nmode: subagent\npermission:\n  bash: allow\n---\nBuild.\n")
	w.Write("aru.json", `{"permission": {"bash": {"touch *": "deny"}}}`)
	w.Write("~/.claude/settings.json", `{"permissions": {"deny": ["Bash(mkdir:*)"]}}`)

	w.Headless("go", "--trust-project")

	if !w.Exists("worker") || w.Exists("denied") || w.Exists("main") {
		t.Errorf("refused: %+v", w.Events(events.ToolRefused))
	}
}

func TestAnApprovalLackedInTheMiddleOfACallCounts(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	for _, format := range []string{"text", "json"} {
		w.Model.Add(scripted.Call("Glob", scripted.Args{"pattern": "../*"}), scripted.Say("Done."))
		r := w.Headless("go", "--output-format", format).Want(3)
		e2e.Contains(t, r.Stderr, "--allowedTools 'Read(")
		if format == "json" && len(outputLines(t, r.Stdout)[0].Denials) != 1 {
			t.Errorf("the denial is not listed: %s", r.Stdout)
		}
	}
}
