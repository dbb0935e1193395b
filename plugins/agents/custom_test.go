package agents_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
	"github.com/verboo-kernel/verboo/internal/wire"
)

type args = scripted.Args

var call, say = scripted.Call, scripted.Say

const reviewer = "---\nname: Code Reviewer\ndescription: Use when: reviewing\ntools: read_file, grep_search\nmodel: anthropic/claude-haiku-4-5\n---\nYOU REVIEW"

func TestEveryWayToRunAnAgentGivesItsRole(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		prompt string
		flags  []string
		first  []scripted.Reply
	}{
		"slash":    {prompt: "/rev LOOK"},
		"mention":  {prompt: "LOOK, @code-reviewer!"},
		"flag":     {prompt: "LOOK @general-purpose", flags: []string{"--agent", "Code Reviewer"}},
		"Agent":    {prompt: "go", first: []scripted.Reply{call("Agent", args{"prompt": "LOOK", "subagent_type": "rev"}), say("ok")}},
		"delegate": {prompt: "go", first: []scripted.Reply{call("delegate_task", args{"task": "LOOK", "agent": "Code Reviewer"}), say("ok")}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := e2e.New(t, c.first...)
			w.Write(".agents/agents/rev.md", reviewer)
			w.Model.Thread("LOOK", scripted.Write("f", "x"), say("reviewed"))
			result := w.Headless(c.prompt, append(c.flags, e2e.Bypass)...).Want(0)
			r := w.Model.Requests()[len(c.first)/2]
			if !strings.Contains(r.System, "YOU REVIEW") || !slices.Equal(r.Tools, []string{"Grep", "Read"}) || r.Model != "claude-haiku-4-5" || w.Exists("f") {
				t.Errorf("model %s, tools %v, system %.100q", r.Model, r.Tools, r.System)
			}
			if strings.Contains(result.Stderr, "trust") {
				t.Errorf("nothing was passed over, but: %s", result.Stderr)
			}
		})
	}
}

func TestARoleLastsOneTurnAndASubagentHasNoSlash(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, say("one"), say("two"))
	w.Write("~/.claude/agents/rev.md", reviewer)
	s := w.Open()
	_, err := e2e.Try(s, events.Submit, events.SubmitRequest{Ref: s.Ref, Text: "/explore it"})
	e2e.Contains(t, fmt.Sprint(err), "write @explore")
	for _, p := range e2e.Must(s, events.GetStatus, events.None{}).Plugins {
		if slices.ContainsFunc(p.Manifest.Commands, func(c events.Command) bool { return c.Name == "explore" && (c.Slash || !c.Mention) }) {
			t.Error("a front end would offer /explore, or not @explore")
		}
	}
	s.Turn("/rev a.go")
	s.Turn("now mend it")
	r := w.Model.Requests()[1]
	if strings.Contains(r.System, "YOU REVIEW") || !slices.Contains(r.Tools, "Write") || !r.Contains("- rev: Use when: reviewing") {
		t.Errorf("tools %v, system %.200q", r.Tools, r.System)
	}
}

func TestListingAndDisabledAgents(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, call("Agent", args{"prompt": "x", "subagent_type": "broken"}), say("ok"))
	w.Write(".claude/agents/broken.md", "---\nname: broken\ndescription: d\ntools: [Read\n---\n")
	w.Write(".claude/agents/quiet.md", "---\ntools: {bash: false}\n---\n")
	var list []struct {
		Name  string   `json:"name"`
		Tools []string `json:"tools"`
	}
	if err := wire.Unmarshal([]byte(w.Run("agents", "--json").Want(0).Stdout), &list); err != nil || len(list) != 5 {
		t.Fatalf("%+v, %v", list, err)
	}
	if broken, quiet := list[3].Tools, list[4].Tools; len(broken) > 0 || slices.Contains(quiet, "Bash") || !slices.Contains(quiet, "Read") {
		t.Errorf("%+v", list)
	}
	e2e.Contains(t, w.Run("agents").Want(0).Stdout, "@broken (DISABLED)", "line 4: tools must be", "it has no description", "all but Bash")
	e2e.Contains(t, w.Headless("go", "--agent", "broken").Want(2).Stderr, "broken.md:4")
	w.Headless("go").Want(0)
	e2e.Contains(t, w.Model.Requests()[1].LastResult().Text, "disabled", "broken.md:4")
}

func TestMaxTurnsLeavesOneReplyToReport(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, call("delegate_task", args{"task": "LOOK", "agent": "brief"}), say("ok"))
	w.Write("~/.agents/agents/brief.md", "---\nmax_turns: 2\n---\n")
	look := call("Glob", args{"pattern": "*"})
	w.Model.Thread("LOOK", look, look, look, say("so far"))
	w.Headless("go").Want(0)
	if ran := slices.DeleteFunc(w.Events(events.PostToolUse), func(e events.Event) bool { return e.ToolName != "Glob" }); len(ran) != 2 {
		t.Errorf("%d calls ran", len(ran))
	}
	e2e.Contains(t, w.Model.Requests()[5].LastResult().Text, "so far")
}

func TestPermissionLiftsDefaultsOnlyWithTrustAndNeverPolicy(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		aru   string
		flags []string
		want  bool
	}{
		"trusted":   {`{"permission": {"write": "deny"}}`, []string{"--trust-project"}, true},
		"untrusted": {`{}`, nil, false},
		"aru.json":  {`{"agent": {"Scribe": {"permission": {"write": "deny"}}}}`, []string{"--trust-project"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := e2e.New(t, call("Agent", args{"prompt": "CHILD", "subagent_type": "writer"}), say("ok"))
			w.Settings(`{"permissions": {"deny": ["Edit(secret)"]}}`)
			w.Write("aru.json", c.aru)
			w.Write(".agents/agents/writer.md", "---\nname: Scribe\npermission: {write: allow, edit: allow}\n---\n")
			w.Model.Thread("CHILD", scripted.Calls(scripted.Write("open", "x"), scripted.Write("secret", "x"), call("Agent", args{"prompt": "BELOW", "subagent_type": "writer"})), say("done"))
			w.Model.Thread("BELOW", scripted.Write("secret", "x"), say("done"))
			w.Headless("go", c.flags...)
			if w.Exists("open") != c.want || w.Exists("secret") || len(w.Model.Requests()) != 6 {
				t.Errorf("open %t, secret %t, %d requests", w.Exists("open"), w.Exists("secret"), len(w.Model.Requests()))
			}
		})
	}
}

func TestARuleOnAnAgentHoldsByAnyName(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Calls(
		call("Agent", args{"prompt": "x"}),
		call("Agent", args{"prompt": "x", "subagent_type": "code-reviewer"}),
		call("delegate_task", args{"task": "x", "agent_name": "rev"}),
	), say("ok"))
	w.Write(".agents/agents/rev.md", reviewer)
	w.Headless("go", "--disallowedTools", "Agent(rev),Task(general-purpose)").Want(0)
	if spawned := w.Events(events.AgentSpawned); len(spawned) > 0 {
		t.Errorf("%s was spawned", spawned[0].AgentType)
	}
}

func TestAnAlwaysApprovalStaysTheAgentsOwn(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Write("f", "x"), scripted.Write("f", "x"), say("one"), scripted.Write("f", "x"), say("two"))
	w.Write("~/.agents/agents/writer.md", "---\n---\n")
	s := w.Open()
	s.Submit("/writer go")
	s.Question().Answer(events.Answer{Yes: true, Always: true})
	s.Settled()
	s.Submit("again")
	s.Question().Answer(events.Answer{})
	s.Settled()
}

func TestTheCoordinatorOnlyReadsAndDelegates(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Write("own", "x"), call("Agent", args{"prompt": "CHILD"}), say("ok"), say("free"), say("led"))
	w.Model.Thread("CHILD", scripted.Write("childs", "x"), say("done"))
	s := w.Open("--coordinator", e2e.Bypass)
	s.Turn("go")
	s.Submit("/coordinator off")
	s.Turn("and now")
	s.Turn("/coordinator again")
	all := w.Model.Requests()
	want := []string{"Agent", "Glob", "Grep", "Read", "SendMessage", "ast_grep", "delegate_task", "lsp"}
	if w.Exists("own") || !w.Exists("childs") || !slices.Equal(all[0].Tools, want) || slices.Equal(all[5].Tools, want) || !slices.Equal(all[6].Tools, want) {
		t.Errorf("tools %v, then %v", all[0].Tools, all[5].Tools)
	}
	e2e.Contains(t, all[0].System, "Coordinator mode")
}

func TestAnAgentTakesNoCommandsName(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, say("one"), say("two"), say("three"))
	w.Write(".claude/agents/plan.md", reviewer)
	w.Write(".claude/agents/check.md", "---\nmode: subagent\n---\n")
	w.Write("~/.claude/commands/check.md", "THE COMMAND")
	for i, c := range []struct{ prompt, want string }{{"/plan it", "# Plan mode"}, {"@plan it", "YOU REVIEW"}, {"/check", "THE COMMAND"}} {
		if result := w.Headless(c.prompt).Want(0); !w.Model.Requests()[i].Contains(c.want) || result.Stderr != "" {
			t.Errorf("%s: %q is missing; %s", c.prompt, c.want, result.Stderr)
		}
	}
}

func TestALinkOutOfTheProjectNeedsTrust(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, say("ok"))
	w.Write("~/diary.md", "PRIVATE")
	w.Write(".claude/agents/rev.md", reviewer)
	e2e.NoError(t, os.Symlink(w.Path("~/diary.md"), w.Path(".claude/agents/diary.md")))
	e2e.Contains(t, w.Headless("go", "--agent", "diary").Want(2).Stderr, "leads out of the project")
	w.Headless("go", "--agent", "diary", "--trust-project").Want(0)
	e2e.Contains(t, w.Model.Last().System, "PRIVATE")
}

func withAgents(t testing.TB, n int) *e2e.World {
	w := e2e.New(t)
	w.Model.Handle(func(*scripted.Request) scripted.Reply { return say("ok") })
	for i := range n {
		w.Write(fmt.Sprintf(".claude/agents/expert-%d.md", i), fmt.Sprintf("---\nname: Adviser %d\ndescription: Use when: %s\ntools: [Read, Grep]\n---\n%s",
			i, strings.Repeat("it is hard. ", 40), strings.Repeat("Think.\n", 700)))
	}
	return w
}

func TestManyAgentsAreAllNamedInLittleSpace(t *testing.T) {
	t.Parallel()
	size := func(n int) int {
		w := withAgents(t, n)
		w.Headless("go").Want(0)
		if named := strings.Count(string(w.Model.Last().Body), "- expert-"); named != n {
			t.Errorf("%d of %d agents are named", named, n)
		}
		return len(w.Model.Last().Body)
	}
	if added := max(size(100), size(500)) - size(0); added > 12_000 {
		t.Errorf("the agents add %d bytes to each request", added)
	}
}

func TestTheExamplesLoadWithoutProblems(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	e2e.NoError(t, os.CopyFS(w.Path("~/.agents/agents"), os.DirFS(filepath.Join(e2e.Root(t), "examples", "agents"))))
	listing := w.Run("agents").Want(0).Stdout
	e2e.Contains(t, listing, "@reviewer", "@test-writer")
	if strings.Contains(listing, "problem:") {
		t.Error(listing)
	}
}

// BenchmarkRunWithAgents is a whole run of one reply, among that many agent files.
func BenchmarkRunWithAgents(b *testing.B) {
	for _, n := range []int{0, 500, 5000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			w := withAgents(b, n)
			e2e.Binary(b)
			var cpu time.Duration
			for b.Loop() {
				process := w.Start("run", "-p", "go")
				process.Wait().Want(0)
				cpu += cpuOf(process)
			}
			b.ReportMetric(float64(cpu.Milliseconds())/float64(b.N), "cpu-ms/op")
		})
	}
}

func TestAnAgentMayUseAnotherProvider(t *testing.T) {
	t.Parallel()
	w, other := e2e.New(t, call("delegate_task", args{"task": "LOOK", "agent": "near"}), say("ok")), scripted.New(t, say("from nearby"))
	w.Settings(`{"providers": {"local": {"type": "openai-chat", "baseUrl": "` + other.URL + `/v1"}}, "models": {"local/coder": {"contextWindow": 32000}}}`)
	w.Write("~/.agents/agents/near.md", "---\nmodel: gone/away\n---\n")
	w.Write(".agents/agents/near.md", "---\nmodel: local/coder\n---\n")
	w.Headless("go").Want(0)
	e2e.Contains(t, w.Model.Last().LastResult().Text, "from nearby")
}

func TestAnOpenCodeAgentThatMayNotEditCannotWrite(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Write("new", "x"), say("ok"))
	w.Write("~/.agents/agents/review.md", "---\ndescription: Reviews\npermission:\n  edit: deny\n---\n")
	w.Headless("/review", "--permission-mode", "acceptEdits").Want(0)
	if w.Exists("new") {
		t.Error("it wrote a file")
	}
}

func TestAHeadlessRunPrintsTheReportAfterMaxTurns(t *testing.T) {
	t.Parallel()
	look := call("Glob", args{"pattern": "*"})
	w := e2e.New(t, look, look, say("so far"))
	w.Write("~/.agents/agents/brief.md", "---\nmax_turns: 1\n---\n")
	if r := w.Headless("/brief").Want(1); r.Stdout != "so far\n" || !strings.Contains(r.Stderr, "limit of 1 tool call") {
		t.Errorf("%+v", r)
	}
}
