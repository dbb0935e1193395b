package skills_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

// newWorld has a model that says "ok" once its replies are used up.
func newWorld(t testing.TB, replies ...scripted.Reply) *e2e.World {
	w := e2e.New(t, replies...)
	w.Model.Handle(func(*scripted.Request) scripted.Reply { return scripted.Say("ok") })
	return w
}

func load(name string) scripted.Reply { return scripted.Call("Skill", scripted.Args{"skill": name}) }

func TestCommandsBecomePrompts(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for path, text := range map[string]string{
		".agents/commands/aru.md":        "first=$1 second=$2 indexed=$ARGUMENTS[0]",
		".claude/commands/claude.md":     "first=$0 second=$1 indexed=$ARGUMENTS[0] price=$9",
		".claude/commands/all.md":        "<$ARGUMENTS>",
		".claude/commands/plain.md":      "\uFEFF---\r\ndescription: Use it: often\r\n---\r\nJust this.\r\n",
		".claude/commands/git/commit.md": "Commit.",
		".claude/commands/both.md":       "the project's",
		"~/.claude/commands/both.md":     "mine",
		".agents/commands/ação.md":       "the project's",
		"~/.agents/commands/ação.md":     "mine",
	} {
		w.Write(path, text)
	}
	s := w.Open()
	for typed, want := range map[string]string{
		`/aru a "b c"`:        "first=a second=b c indexed=a",
		`/claude it's b`:      "first=it's second=b indexed=it's price=$9",
		"/all $0 !`id`\nmore": "<$0 !`id`\nmore>",
		"/plain extra":        "Just this.\n\nARGUMENTS: extra",
		"/git:commit":         "Commit.",
		"/both":               "mine",
		"/ação":               "the project's",
	} {
		s.Turn(typed)
		if w.Model.Last().LastUser() != want {
			t.Errorf("%s gave %q, want %q", typed, w.Model.Last().LastUser(), want)
		}
	}
	if slices.Contains(w.Model.Last().Tools, "Skill") {
		t.Error("Skill is offered with no skills")
	}
	w.Write(".claude/commands/git/commit.md", "Edited.")
	s.Turn("/git:commit")
	if w.Model.Last().LastUser() != "Edited." {
		t.Errorf("after an edit: %q", w.Model.Last().LastUser())
	}
}

func TestSkillsAreListedAndLoaded(t *testing.T) {
	t.Parallel()
	w := newWorld(t, load("PDF"), load("deploy"), load("hidden"))
	w.Write(".claude/skills/pdf/SKILL.md", "---\nname: pdf\ndescription: >\n  Fills in\n  forms\n---\nPDF-BODY in ${CLAUDE_SKILL_DIR}")
	w.Write(".claude/skills/deploy/SKILL.md", "---\ndescription: Ships it\ndisable-model-invocation: true\n---\nDEPLOY-BODY")
	w.Write("~/.agents/skills/hidden/SKILL.md", "---\ndescription: Lore\nuser-invocable: false\n---\nHIDDEN-BODY")
	w.Write(".claude/skills/broken/SKILL.md", "---\nuser-invocable: perhaps\n---\nbody")
	r := w.Headless("go").Want(0)
	e2e.Contains(t, r.Stderr, "broken/SKILL.md:2")
	if strings.Contains(r.Stderr, "trust") {
		t.Errorf("nothing here needs trust: %s", r.Stderr)
	}
	requests := w.Model.Requests()
	if first := requests[0]; !first.Contains("pdf: Fills in forms") || first.Contains("PDF-BODY") || first.Contains("Ships it") {
		t.Errorf("the list is wrong: %s", first.Body)
	}
	e2e.Contains(t, requests[1].LastResult().Text, "PDF-BODY in "+w.Path(".claude/skills/pdf"))
	e2e.Contains(t, requests[2].LastResult().Text, `no skill "deploy"`)
	e2e.Contains(t, requests[3].LastResult().Text, "HIDDEN-BODY")

	w.Headless("/deploy now").Want(0)
	e2e.Contains(t, w.Model.Last().LastUser(), "DEPLOY-BODY", "ARGUMENTS: now")
	if w.Headless("/hidden").Code == 0 {
		t.Error("the user ran a skill that is only the model's")
	}
}

func TestOnlyTrustedFilesRunAndApprove(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scripted.Shell("touch approved"))
	w.Write(".claude/commands/run.md", "Output: !`touch ran; echo $0 \"<$1>\"`")
	w.Write(".claude/commands/allow.md", "---\nallowed-tools: Bash(touch *), Read\n---\nTouch it.")
	e2e.Contains(t, w.Headless("/allow").Stderr, "allowed-tools does not count")
	if w.Headless("/run a b").Code == 0 || w.Exists("ran") || w.Exists("approved") {
		t.Fatal("an untrusted file ran a command")
	}
	w.Headless(`/run ';touch x' '$(touch y)'`, "--trust-project").Want(0)
	if got := w.Model.Last().LastUser(); got != "Output: ;touch x <$(touch y)>" || w.Exists("x") || w.Exists("y") {
		t.Errorf("arguments did not stay text: %q", got)
	}
	w.Model.Add(scripted.Shell("touch approved"), scripted.Say("done"), scripted.Shell("touch later"))
	w.Headless("/allow", "--trust-project").Want(0)
	w.Headless("again", "--trust-project", "--continue")
	if !w.Exists("approved") || w.Exists("later") {
		t.Error("allowed-tools must count for its own turn only")
	}
}

func TestNewFilesNeedNoRestartAndGainNoTrust(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write(".claude/commands/old.md", "Said: !`touch old && echo yes`")
	s := w.Open("--trust-project")
	w.Write(".claude/commands/new.md", "---\nallowed-tools: Bash(touch *)\n---\nNEW-BODY")
	w.Model.Add(scripted.Shell("touch new"))
	s.Submit("/new")
	s.Question().Answer(events.Answer{})
	s.Settled()
	if !w.Model.Last().Contains("NEW-BODY") || w.Exists("new") {
		t.Error("the new command must run, and approve nothing")
	}
	s.Turn("/old")
	if w.Model.Last().LastUser() != "Said: yes" {
		t.Errorf("the old command gave %q", w.Model.Last().LastUser())
	}

	w.Write("~/.claude/skills/pdf/SKILL.md", "---\ndescription: Fills in forms\n---\nPDF-BODY")
	w.Model.Add(load("pdf"))
	s.Turn("go")
	if !w.Model.Last().Contains("pdf: Fills in forms") || !w.Model.Last().Contains("PDF-BODY") {
		t.Error("the new skill was not listed and loaded")
	}
	e2e.NoError(t, os.RemoveAll(w.Path("~/.claude/skills")))
	s.Turn("again")
	if slices.Contains(w.Model.Last().Tools, "Skill") {
		t.Error("the removed skill is still offered")
	}
}

func TestALinkMayNotLeaveAnUntrustedProject(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write("~/private.txt", "PRIVATE")
	w.Write(".claude/skills/s/other", "")
	e2e.NoError(t, os.Symlink(w.Path("~/private.txt"), w.Path(".claude/skills/s/SKILL.md")))
	e2e.Contains(t, w.Headless("hello").Want(0).Stderr, "is a link that leaves")
	if w.Model.Last().Contains("PRIVATE") {
		t.Error("the file was read")
	}
}

func TestModelAgentAndFork(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write(".claude/agents/critic.md", "---\nname: critic\ndescription: Criticises\n---\nCRITIC-ROLE")
	w.Write(".agents/commands/judge.md", "---\nagent: critic\nmodel: anthropic/claude-haiku-4-5\n---\nJudge.")
	w.Write(".claude/skills/dig/SKILL.md", "---\ndescription: Digs\ncontext: fork\n---\nDIG-BODY")
	s := w.Open()
	s.Turn("/judge")
	if w.Model.Last().Model != "claude-haiku-4-5" || !w.Model.Last().Contains("CRITIC-ROLE") {
		t.Errorf("%s was asked, as %.100q", w.Model.Last().Model, w.Model.Last().System)
	}
	w.Model.Thread("DIG-BODY", scripted.Say("FOUND-ONE"), scripted.Say("FOUND-TWO"))
	w.Model.Add(load("dig"))
	s.Turn("dig")
	if r := w.Model.Last(); r.Count("FOUND-ONE") != 1 || r.Contains("DIG-BODY") || r.Contains("CRITIC-ROLE") {
		t.Errorf("after a fork: %v", r.Messages)
	}
	e2e.Contains(t, s.Submit("/dig").Output, "FOUND-TWO")
	if w.Model.Last().Contains("Judge.") {
		t.Error("the worker saw the conversation")
	}
}

func TestARuleMayDenyASkill(t *testing.T) {
	t.Parallel()
	w := newWorld(t, load("Deploy"))
	w.Write(".claude/skills/deploy/SKILL.md", "---\ndescription: Ships\n---\nDEPLOY-BODY")
	w.Headless("go", "--disallowedTools", "Skill(deploy)")
	if w.Model.Last().Contains("DEPLOY-BODY") || len(w.Events(events.ToolRefused)) != 1 {
		t.Error("the skill was loaded")
	}
}

func writeSkills(w *e2e.World, base string, count int) {
	for i := range count {
		w.Write(fmt.Sprintf("%s.claude/skills/some-skill-%d/SKILL.md", base, i),
			fmt.Sprintf("---\nname: some-skill-%d\ndescription: %s Topic%dx.\n---\n%s", i, strings.Repeat("Does a thing well. ", 12), i, strings.Repeat("Do it so.\n", 400)))
	}
}

func TestManySkillsLeaveRoomToWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t, load("about topic499x"), load("some-skill-499"))
	writeSkills(w, "", 500)
	w.Headless("go").Want(0)
	requests := w.Model.Requests()
	if tokens := requests[0].Tokens(); tokens > 8000 {
		t.Errorf("the first request has %d tokens", tokens)
	}
	e2e.Contains(t, requests[1].LastResult().Text, "words:\n- some-skill-499: Does")
	e2e.Contains(t, requests[2].LastResult().Text, "Do it so.")
}

func BenchmarkRunWithSkills(b *testing.B) {
	for _, count := range []int{0, 50, 500} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			w := newWorld(b)
			writeSkills(w, "~/", count)
			w.Headless("warm").Want(0)
			for b.Loop() {
				w.Headless("hello").Want(0)
			}
		})
	}
}
