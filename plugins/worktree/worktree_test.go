package worktree_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

type args = scripted.Args

var call, say = scripted.Call, scripted.Say

func isolated(prompt string) scripted.Reply {
	return call("Agent", args{"prompt": prompt, "isolation": "worktree"})
}

// shellOutput returns what the workers' commands printed.
func shellOutput(w *e2e.World) (text string) {
	for _, e := range w.Events(events.PostToolUse, events.PostToolUseFailure) {
		if e.ToolName == "Bash" {
			text += e.ToolResponse
		}
	}
	return text
}

func TestAWorktreeStartsAtTheParentsHeadAndIsPrepared(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, isolated("CHILD"), say("ok"))
	w.Model.Thread("CHILD", scripted.Shell("git rev-parse HEAD; cat 'my config.local' deps/key; ls"), say("done"))
	w.Settings(`{"worktree": {"copy": ["*.local"], "setup": "mkdir deps; echo key=$ANTHROPIC_API_KEY. > deps/key"}}`)
	w.Write(".gitignore", "*.local\ndeps\n")
	w.Commit()
	w.Git("clone", "-q", "--bare", ".", w.Path("~/remote.git"))
	w.Git("remote", "add", "origin", w.Path("~/remote.git"))
	w.Git("fetch", "-q", "origin")
	w.Git("checkout", "-q", "-b", "ahead", "origin/main")
	w.Commit()
	w.Write("my config.local", "COPIED\n")
	w.Write("uncommitted", "x")
	w.Headless("go", e2e.Bypass).Want(0)

	head := w.Git("rev-parse", "HEAD")
	e2e.Contains(t, shellOutput(w), head, "COPIED", "key=.")
	e2e.Contains(t, w.Model.Requests()[3].LastResult().Text, head, "without the parent's uncommitted changes", "removed")
	if strings.Contains(shellOutput(w), "uncommitted") || w.Git("branch", "--list", "verboo/*") != "" {
		t.Errorf("the worker saw %s, and left %s", shellOutput(w), w.Git("branch"))
	}
	e2e.Contains(t, w.Run("worktrees").Want(0).Stdout, "no worktrees")
}

func TestSetupDoesNotRunInPlanMode(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, isolated("CHILD"), say("ok"))
	w.Model.Thread("CHILD", say("done"))
	w.Settings(`{"worktree": {"setup": "touch \"$VERBOO_ORIGIN/ran\""}}`)
	w.Commit()
	w.Headless("go", "--permission-mode", "plan").Want(0)
	if w.Exists("ran") {
		t.Error("the setup command ran")
	}
	e2e.Contains(t, string(w.Model.Requests()[1].Body), "your own git worktree", "was not run")
}

func TestWorkSurvivesAnIdleTurnAndPruning(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Write("a", "a\n")
	w.Commit()
	var spawns []scripted.Reply
	for i, work := range []string{
		"echo WORK >> a", "echo WORK > new", "echo WORK >> a; git commit -qam x", "git checkout -q --detach; echo WORK >> a; git commit -qam x",
	} {
		w.Model.Thread(fmt.Sprint("JOB", i), scripted.Shell(work), say("done"), say("idle"))
		spawns = append(spawns, isolated(fmt.Sprint("JOB", i)))
	}
	w.Model.Add(scripted.Calls(spawns...), say("ok"))
	w.Headless("go", e2e.Bypass).Want(0)
	reports := w.Model.Requests()[9]

	w.Model.Add(call("SendMessage", args{"to": w.Events(events.AgentSpawned)[0].AgentID, "message": "rest"}), say("ok"))
	w.Headless("more", "--continue").Want(0)
	listing := w.Run("worktrees", "prune").Want(0).Stdout
	for _, e := range w.Events(events.TaskCompleted) {
		if e.AgentID == events.MainAgent {
			continue
		}
		if out, _ := w.Command("grep", "-r", "WORK", e.Cwd).Output(); len(out) == 0 || !reports.Contains("Path: "+e.Cwd) || !reports.Contains("verboo/"+e.AgentID) {
			t.Errorf("%s has lost its work, or its report lacks the place: %s", e.Cwd, e.LastAssistantMessage)
		}
	}
	if strings.Count(listing, "kept") != 4 || w.Git("status", "--porcelain") != "" {
		t.Errorf("%s\n%s", listing, w.Git("status"))
	}
}

func TestPruneRemovesWhatACrashLeftButNothingInUse(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, isolated("CHILD"))
	w.Model.Thread("CHILD", scripted.Never())
	w.Commit()
	process := w.Start("run", "-p", "go")
	w.Model.WaitRequests(2)
	e2e.Contains(t, w.Run("worktrees", "prune").Want(0).Stdout, "in use")
	process.Kill()
	e2e.Eventually(t, "the worktree's release", func() bool { return strings.Contains(w.Run("worktrees", "prune").Stdout, "removed") })
}

func TestAWorkerNeverFallsBackOnTheCheckout(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, isolated("CHILD"), say("ok"), isolated("CHILD"), say("ok"))
	w.Settings(`{"worktree": {"setup": "echo no network; exit 3"}}`)
	w.Headless("go").Want(0)
	w.Commit()
	w.Headless("go").Want(0)
	all := w.Model.Requests()
	e2e.Contains(t, all[1].LastResult().Text, "needs a git repository with a commit")
	e2e.Contains(t, all[3].LastResult().Text, "worktree.setup: exit code 3", "no network")
}

func TestTheUsersRulesHoldInAWorktree(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, isolated("CHILD"), say("ok"))
	w.Write("secrets/key", "HIDDEN")
	w.Write("src/a", "SHOWN")
	w.Write(".verboo/settings.json", `{"permissions": {"deny": ["Read(/secrets/**)", "Edit(src/frozen)"]}}`)
	w.Commit()
	write := func(path string) scripted.Reply { return scripted.Write(path, "x") }
	w.Model.Thread("CHILD", scripted.Calls(
		scripted.Read("src/a"), scripted.Read("secrets/key"), scripted.Shell("cat secrets/key"),
		write("src/new"), write("src/frozen"), write(w.Path("escaped")), write(".verboo/settings.local.json"),
	), say("done"))
	w.Headless("go", "--permission-mode", "acceptEdits")
	seen, tree := w.Model.Requests()[2], w.Events(events.PreToolUse)[1].Cwd
	if !seen.Contains("SHOWN") || seen.Contains("HIDDEN") || w.Git("status", "--porcelain") != "" || w.Git("-C", tree, "status", "--porcelain") != "?? src/new" {
		t.Errorf("the worker saw %+v", seen.Results())
	}
}

func TestAWorkerFindsItsWorktreeAfterAKill(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, call("Agent", args{"prompt": "CHILD", "subagent_type": "loner"}))
	w.Write("~/.agents/agents/loner.md", "---\nisolation: worktree\n---\n")
	w.Model.Thread("CHILD", scripted.Shell("echo WORK > new"), scripted.Never(), scripted.Shell("cat new"), say("done"))
	w.Commit()
	process := w.Start("run", "-p", "go", e2e.Bypass)
	w.Model.WaitRequests(3)
	process.Kill()

	w.Model.Add(call("SendMessage", args{"to": w.Events(events.AgentSpawned)[0].AgentID, "message": "go on"}), say("ok"))
	w.Headless("and?", "--continue", e2e.Bypass).Want(0)
	if tree := w.Events(events.PreToolUse)[1].Cwd; !w.Model.Requests()[3].Contains("Path: " + tree) {
		t.Errorf("the report of the crash does not name %s", tree)
	}
	e2e.Contains(t, shellOutput(w), "WORK")
	e2e.Contains(t, w.Model.Requests()[6].LastResult().Text, "kept", "Branch: verboo/")
}

func TestAnIsolatedAgentNeverWorksInTheCheckout(t *testing.T) {
	t.Parallel()
	for name, prompt := range map[string][]string{"slash": {"/loner go"}, "flag": {"go", "--agent", "loner"}, "mention": {"go, @loner"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := e2e.New(t, scripted.Shell("touch new"), say("done"))
			w.Write("~/.agents/agents/loner.md", "---\nisolation: worktree\n---\n")
			w.Commit()
			w.Headless(prompt[0], append(prompt[1:], e2e.Bypass)...).Want(0)
			if listing := w.Run("worktrees").Stdout; w.Exists("new") || !strings.Contains(listing, "kept") {
				t.Errorf("in the checkout: %t; %s", w.Exists("new"), listing)
			}
		})
	}
}

func TestAStoppedWorkersWorkIsKept(t *testing.T) {
	t.Parallel()
	never := scripted.Never()
	w := e2e.New(t, scripted.Calls(isolated("BUSY"), isolated("IDLE")), say("ok"))
	w.Model.Thread("BUSY", scripted.Shell("echo WORK > new"), never)
	w.Model.Thread("IDLE", never)
	w.Commit()
	s := w.Open(e2e.Bypass)
	s.Submit("go")
	w.Model.WaitRequests(4)
	s.Interrupt()
	if listing := s.Submit("/worktrees").Output; strings.Count(listing, "verboo/agent-") != 1 || !strings.Contains(listing, "changed or new files") {
		t.Error(listing)
	}
	s.Turn("where is it?")
	if r := w.Model.Requests()[4]; r.Count("Its worktree is kept") != 1 {
		t.Errorf("the parent saw %+v", r.Messages)
	}
}

func TestPruneRemovesMergedWorkAndNoOther(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, isolated("CHILD"), say("ok"))
	w.Model.Thread("CHILD", scripted.Shell("echo WORK > a; git add a; git commit -qm x; echo MORE > b"), say("done"))
	w.Commit()
	w.Headless("go", e2e.Bypass).Want(0)
	tree := w.Events(events.PreToolUse)[1].Cwd
	branch := w.Git("-C", tree, "branch", "--show-current")
	w.Git("merge", "-q", branch)
	e2e.Contains(t, w.Run("worktrees", "prune").Stdout, "changed or new files")
	w.Git("-C", tree, "add", "b")
	w.Git("-C", tree, "commit", "-qm", "y")
	e2e.Contains(t, w.Run("worktrees", "prune").Stdout, "has commits")
	w.Git("merge", "-q", branch)
	e2e.Contains(t, w.Run("worktrees", "prune").Stdout, "removed")
	if w.Exists(tree) || w.Git("branch", "--list", branch) != "" || w.Read("b") != "MORE\n" {
		t.Errorf("left: %s", w.Git("worktree", "list"))
	}
}
