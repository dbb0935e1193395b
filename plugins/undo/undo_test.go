package undo_test

import (
	"encoding/json"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

type user struct{ *e2e.World }

// newUser has a project with the committed files a and b.
func newUser(t *testing.T) user {
	t.Parallel()
	u := user{e2e.New(t)}
	u.Write("a", "a0\n")
	u.Write("b", "b0\n")
	u.Commit()
	return u
}

// turn runs a prompt, in the latest session if there is one.
func (u user) turn(prompt string, steps ...scripted.Reply) e2e.Result {
	u.T.Helper()
	flags := []string{e2e.Bypass}
	if len(u.Model.Requests()) > 0 {
		flags = append(flags, "--continue")
	}
	u.Model.Add(append(steps, scripted.Say("done"))...)
	return u.Headless(prompt, flags...).Want(0)
}

func (u user) command(line string, code int, says ...string) string {
	u.T.Helper()
	r := u.Headless(line, "--continue").Want(code)
	e2e.Contains(u.T, r.Stdout+r.Stderr, says...)
	return r.Stdout
}

// has takes pairs of a name and its one line, which is "" for no file.
func (u user) has(pairs ...string) {
	u.T.Helper()
	for i := 0; i < len(pairs); i += 2 {
		got := ""
		if u.Exists(pairs[i]) {
			got = strings.TrimSuffix(u.Read(pairs[i]), "\n")
		}
		if got != pairs[i+1] {
			u.T.Errorf("%s holds %q, want %q", pairs[i], got, pairs[i+1])
		}
	}
}

// edit has the user write a file. File times are coarse, so the write keeps its
// distance from the calls around it.
func (u user) edit(name, text string) {
	time.Sleep(25 * time.Millisecond)
	u.Write(name, text+"\n")
	time.Sleep(25 * time.Millisecond)
}

// meanwhile has the user edit a file while the model thinks about a reply.
func (u user) meanwhile(reply scripted.Reply, name, text string) scripted.Reply {
	reply.Before = func(*scripted.Request) { u.edit(name, text) }
	return reply
}

func write(name, text string) scripted.Reply {
	return scripted.Write(name, text+"\n")
}

func TestUndoRedoAndDiff(t *testing.T) {
	u := newUser(t)
	u.turn("first", scripted.Shell("echo a1 > a; rm b"), write("dir/c", "c1"))
	u.turn("second", scripted.Shell("echo a2 > a"))
	u.turn("only look", scripted.Read("a"))

	u.command("/diff", 0, "-a1\n+a2")
	u.command("/diff 2", 0, "-a0\n+a2", "--- a/b\n+++ /dev/null", "+c1")
	u.command("/undo", 0, "restored a")
	u.has("a", "a1", "b", "", "dir/c", "c1")
	u.command("/undo", 0, "3 files", "removed  dir/c")
	if status := u.Git("status", "--porcelain"); status != "" || u.Exists("dir") {
		t.Errorf("left over: %s", status)
	}
	u.command("/undo", 0, "nothing to undo")
	u.command("/redo", 0)
	u.has("a", "a1", "b", "", "dir/c", "c1")

	u.turn("third", write("d", "d1"))
	if !u.Model.Last().Contains("The user took back your changes") {
		t.Error("the model was not told")
	}
	u.command("/redo", 0, "nothing to redo")
	for _, bad := range []string{"/undo 2", "/redo x", "/diff 0", "/rewind -1"} {
		u.command(bad, 2, "usage: ")
	}
}

func TestTheUsersLaterWorkStays(t *testing.T) {
	for name, prepare := range map[string]func(*user){
		"at the root":       func(*user) {},
		"from a subfolder":  func(u *user) { u.Write("sub/x", "x"); u.Dir = u.Path("sub") },
		"nested repository": func(u *user) { u.Git("init", "-q", "nested") },
		"outside git":       func(u *user) { _ = os.RemoveAll(u.Path(".git")) },
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			a, b, c := u.Path("a"), u.Path("b"), u.Path("c")
			prepare(&u)
			u.turn("edit", scripted.Read(a), write(a, "agent"), write(c, "agent"))
			u.Write(a, "user\n")
			u.Write(b, "user\n")
			u.command("/diff", 0, "/undo would leave a: it has changed since")
			u.command("/undo", 1, "1 conflict", "a: it has changed since")
			u.has(a, "user", b, "user", c, "")
			u.command("/redo", 0)
			u.has(a, "user", b, "user", c, "agent")
		})
	}
}

func TestChangesBetweenCallsAreConflicts(t *testing.T) {
	u := newUser(t)
	u.turn("edit", write("c", "agent"), u.meanwhile(scripted.Read("a"), "a", "user"), write("a", "user and agent"), u.meanwhile(scripted.Read("c"), "b", "user"))
	u.command("/undo", 1, "2 conflicts", "none of the turn's writing tools was running")
	u.has("a", "user and agent", "b", "user", "c", "")
	u.command("/redo", 0)
	u.command("/undo all", 0)
	u.has("a", "a0", "b", "b0", "c", "")
}

func TestAShellCommandDoesNotHideTheUsersEdit(t *testing.T) {
	u := newUser(t)
	u.turn("edit", write("c", "agent"), u.meanwhile(scripted.Shell("rm b"), "notes", "user"))
	u.command("/undo", 1, "notes: it changed while")
	u.has("b", "b0", "c", "", "notes", "user")
}

func TestAnEditDuringAQuestionIsTheUsers(t *testing.T) {
	u := newUser(t)
	u.Model.Add(write("c", "agent"), scripted.Say("done"))
	s := u.Open()
	s.Submit("write")
	question := s.Question()
	u.edit("a", "user")
	if _, err := e2e.Try(s, events.Submit, events.SubmitRequest{Ref: s.Ref, Text: "/undo"}); events.CodeOf(err) != events.CodeConflict {
		t.Errorf("/undo during a turn: %v", err)
	}
	question.Answer(events.Answer{Yes: true})
	s.Settled()
	s.Submit("/undo")
	u.has("a", "user", "c", "")
}

func TestGitsStateAndIgnoredFilesAreNotTouched(t *testing.T) {
	u := newUser(t)
	u.Write("a", "stashed\n")
	u.Git("stash")
	u.Write(".gitignore", "*.log\n")
	u.Write("a", "staged\n")
	u.Git("add", "a")
	u.Write("a", "unstaged\n")
	state := func() string { return u.Read(".git/index") + u.Git("show-ref") + u.Git("count-objects") }
	before := state()
	u.turn("edit", scripted.Shell("echo a1 > a; echo built > out.log"))
	u.command("/undo", 0)
	u.has("a", "unstaged", "out.log", "built")
	if state() != before {
		t.Error("the repository changed")
	}
}

func TestWorkersChangesAreTheTurns(t *testing.T) {
	for name, background := range map[string]bool{"foreground": false, "background": true} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.Model.Handle(func(r *scripted.Request) scripted.Reply {
				switch {
				case len(r.Messages) > 1:
					return scripted.Say("done")
				case r.Contains("the worker's task"):
					return scripted.Shell("echo worker > a")
				}
				return scripted.Call("Agent", scripted.Args{"prompt": "the worker's task", "run_in_background": background})
			})
			u.Headless("delegate", e2e.Bypass).Want(0)
			u.has("a", "worker")
			u.command("/undo", 0)
			u.has("a", "a0")
		})
	}
}

func TestRewind(t *testing.T) {
	u := newUser(t)
	u.turn("prompt one", scripted.Shell("echo a1 > a"))
	u.turn("prompt two", scripted.Shell("echo a2 > a"))
	u.turn("prompt three")
	u.command("/rewind", 0, "1  prompt three", "3  prompt one")
	u.command("/rewind 4", 2, "holds 3 turns")
	u.command("/rewind 3", 0)
	u.has("a", "a0")
	u.command("/redo", 0, "The conversation is back")
	u.has("a", "a2")
	u.command("/rewind 2", 0, `to before "prompt two"`)
	u.has("a", "a1")
	u.turn("prompt four")
	if r := u.Model.Last(); !r.Contains("prompt one") || r.Contains("prompt two") || r.Contains("prompt three") {
		t.Errorf("the model saw %+v", r.Messages)
	}
}

func TestRewindKeepsWordOfAnEarlierUndo(t *testing.T) {
	u := newUser(t)
	u.turn("first", write("c", "c1"))
	u.command("/undo", 0)
	u.turn("second")
	u.command("/rewind 1", 0)
	u.turn("third")
	if u.Model.Last().Count("The user took back your changes") != 1 {
		t.Errorf("the model saw %+v", u.Model.Last().Messages)
	}
}

func TestARecoveryAgentCarriesTheTurnOn(t *testing.T) {
	u := newUser(t)
	u.Write(".verboo/hook-chains.json", `{"version": 1, "rules": [
		{"id": "again", "trigger": {"event": "TaskCompleted", "outcome": "failed"}, "actions": [{"type": "spawn_fallback_agent"}]}]}`)
	u.Model.Add(write("c", "main"), scripted.Fail(400, "no"), scripted.Shell("echo stand-in > a"), scripted.Say("done"))
	u.Headless("edit", e2e.Bypass, "--hook-chains").Want(0)
	u.command("/undo", 0, "2 files")
	u.has("a", "a0", "c", "")
}

func TestAWorktreeCountsOnceItIsMerged(t *testing.T) {
	u := newUser(t)
	u.turn("delegate", scripted.Call("Agent", scripted.Args{"prompt": "edit", "isolation": "worktree"}),
		scripted.Shell("echo worker > a; git commit -qam Edit; git branch result"), scripted.Say("edited"), scripted.Shell("git merge -q result"))
	u.has("a", "worker")
	u.command("/undo", 0, "1 file")
	u.has("a", "a0")
}

func TestATurnThatWasCutShort(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			u := newUser(t)
			u.Model.Add(write("c", "agent"), scripted.Never())
			p := u.Start("run", "-p", "edit", e2e.Bypass)
			u.Model.WaitRequests(2)
			p.Signal(signal)
			p.Wait()
			u.edit("a", "user")
			u.Headless("/undo", "--continue")
			u.has("a", "user", "c", "")
		})
	}
}

// spyOnGit puts a git on the path that logs its arguments and runs script before
// the real one. listings says how often it has listed the project's files.
func (u user) spyOnGit(script string) (listings func() int) {
	log, _ := json.Marshal(u.Path("~/git.log"))
	u.Write("~/git.log", "")
	u.Write("~/bin/git", "#!/bin/sh\necho \"$@\" >> "+string(log)+"\n"+script+"\nexec "+e2e.Need(u.T, "git")+" \"$@\"\n")
	u.Env["PATH"] = u.Path("~/bin") + ":" + u.Env["PATH"]
	return func() int { return strings.Count(u.Read("~/git.log"), "--exclude-standard --cached") }
}

func TestSnapshotsArePerTurn(t *testing.T) {
	u := newUser(t)
	listings := u.spyOnGit("")
	u.turn("look", scripted.Read("a"), scripted.Shell("cat a"))
	if listings() != 0 {
		t.Errorf("%d snapshots of a turn that only read", listings())
	}
	u.turn("write", write("c", "1"), write("d", "1"), scripted.Shell("touch e", "touch f"))
	if listings() != 2 {
		t.Errorf("%d snapshots, want 2", listings())
	}
}

func TestAFailedSnapshotIsReported(t *testing.T) {
	u := newUser(t)
	u.turn("first", write("c", "c1"))
	u.spyOnGit(`case "$*" in *ls-files*) echo the index is corrupt >&2; exit 128; esac`)
	e2e.Contains(t, u.turn("second", write("d", "d1")).Stderr, "cannot be undone", "the index is corrupt")
	u.command("/undo", 1, "snapshot failed")
	u.has("c", "c1", "d", "d1")
}

func TestWhatTheCheckRewritesIsPartOfTheTurn(t *testing.T) {
	u := newUser(t)
	u.Model.Add(scripted.Shell("echo a1 > a"), scripted.Say("done"))
	u.Headless("go", e2e.Bypass, "--verify", "sleep 0.1; echo formatted > a; echo generated > c; false").Want(1)

	u.command("/undo", 0, "2 files")
	u.has("a", "a0", "c", "")
}
