package memory_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

// newWorld has a model that says "ok" once its replies are used up.
func newWorld(t testing.TB, replies ...scripted.Reply) (w *e2e.World, folder string) {
	w = e2e.New(t, replies...)
	w.Model.Handle(func(*scripted.Request) scripted.Reply { return scripted.Say("ok") })
	return w, filepath.Join(w.Project().StateDir, "memory") + "/"
}

func save(name, description string) scripted.Reply {
	return scripted.Call("MemorySave", scripted.Args{"name": name, "description": description, "type": "feedback", "content": "About " + description})
}

// newSession returns the system prompt that a new session starts with.
func newSession(w *e2e.World) string {
	w.Headless("hello").Want(0)
	return w.Model.Last().System
}

func writeNotes(w *e2e.World, folder string, count int) {
	for i := range count {
		w.Write(fmt.Sprintf("%snote_%d.md", folder, i), fmt.Sprintf("---\nname: note_%d\ndescription: Fact number %d.\ntype: project\n---\n%s", i, i, strings.Repeat("Some detail.\n", 40)))
	}
}

func TestANoteOutlivesItsSession(t *testing.T) {
	t.Parallel()
	w, folder := newWorld(t, save("feedback_commits", "Prefere commits semânticos"))
	r := w.Headless("lembre que prefiro commits semânticos").Want(0)
	e2e.Contains(t, r.Stderr, "Saved to memory: Prefere commits semânticos")
	e2e.Contains(t, w.Read(folder+"feedback_commits.md"), "name: ", "description: ", "type: feedback", "About Prefere")

	s := w.Open()
	s.Turn("hello")
	e2e.Contains(t, w.Model.Last().System, "(feedback_commits.md): Prefere commits semânticos", "**Why:**", "**How to apply:**")
	if w.Model.Last().Contains("About Prefere") || s.Plugin("memory").State != events.PluginIdle {
		t.Error("only the index should load, and with no process")
	}
	w.Model.Add(scripted.Calls(scripted.Call("MemorySearch", scripted.Args{"query": "SEMANTICOS"}), scripted.Call("MemoryRead", scripted.Args{"name": "feedback_commits.md"})))
	s.Turn("look")
	for _, result := range w.Model.Last().Results() {
		e2e.Contains(t, result.Text, "About Prefere")
	}
	e2e.Contains(t, s.Submit("/memory").Output, "1 note in", "feedback_commits (feedback")
	e2e.Contains(t, w.Run("memory", "show", "feedback_commits").Want(0).Stdout, "About Prefere")
	e2e.Contains(t, w.Run("memory", "forget", "feedback_commits").Want(0).Stdout, "Forgot")
	if w.Run("memory", "show", "feedback_commits").Code == 0 || strings.Contains(newSession(w), "Prefere") {
		t.Error("the note was not forgotten")
	}
}

func TestNotesAddedByHandNeedNoRestart(t *testing.T) {
	t.Parallel()
	w, folder := newWorld(t)
	s := w.Open()
	w.Write(folder+"first.md", "Releases are on Thursdays.")
	cleared := s.Setup.Open
	cleared.SessionID, cleared.Clear = "", true
	s.Ref = e2e.Must(s, events.OpenSession, cleared).Ref
	s.Turn("hello")
	e2e.Contains(t, w.Model.Last().System, "Releases are on Thursdays.")
	w.Write(folder+"second.md", "Ana owns the parser.")
	s.Submit("/compact")
	s.Turn("again")
	e2e.Contains(t, w.Model.Last().System, "Releases are on Thursdays.", "Ana owns the parser.")
}

func TestSecretsAndPathsAreRefused(t *testing.T) {
	t.Parallel()
	w, folder := newWorld(t, scripted.Calls(save("key", "it is "+e2e.Key), save("db", "senha: hunter2!x"), save("../out", "a fact"),
		scripted.Call("MemoryForget", scripted.Args{"name": "../keep"})))
	outside := w.Project().StateDir
	w.Write(outside+"/keep.md", "not a note")
	w.Headless("save").Want(0)
	for _, result := range w.Model.Last().Results() {
		if !result.IsError {
			t.Errorf("accepted: %s", result.Text)
		}
	}
	if saved, _ := filepath.Glob(folder + "[a-z]*"); len(saved) > 0 || w.Exists(outside+"/out.md") || !w.Exists(outside+"/keep.md") {
		t.Errorf("files changed: %v", saved)
	}
}

func TestACorrectionEntersAFullIndex(t *testing.T) {
	t.Parallel()
	w, folder := newWorld(t, save("note_0", "THE-CORRECTION"))
	w.Write(folder+"MEMORY.md", "Written by hand.\r\n")
	writeNotes(w, folder, 250)
	w.Headless("correct it").Want(0)
	system := newSession(w)
	e2e.Contains(t, system, "THE-CORRECTION", "Written by hand.", "Fact number 249.")
	if lines := strings.Count(w.Read(folder+"MEMORY.md"), "\n"); lines > 200 || strings.Contains(system, "Fact number 0.") || strings.Contains(system, "Fact number 1.") {
		t.Errorf("the index has %d lines:\n%s", lines, system)
	}
	e2e.Contains(t, w.Run("memory", "search", "number 1").Want(0).Stdout, "Fact number 1.")
}

func TestWorktreesShareOneMemory(t *testing.T) {
	t.Parallel()
	w, _ := newWorld(t)
	w.Commit()
	main, together := w.Dir, make(chan struct{})
	var runs []*e2e.Process
	for _, name := range []string{"LEFT", "RIGHT"} {
		w.Git("worktree", "add", "-q", w.Path("~/"+name))
		reply := save(name, "from "+name)
		reply.Hold = together
		w.Model.Thread(name, reply)
		w.Dir = w.Path("~/" + name)
		runs = append(runs, w.Start("run", "-p", name))
	}
	w.Model.WaitRequests(2)
	close(together)
	w.Dir = main
	for _, run := range runs {
		run.Wait().Want(0)
		w.Git("worktree", "remove", run.Cmd.Dir)
	}
	e2e.Contains(t, newSession(w), "from LEFT", "from RIGHT")
}

func TestKillingThePluginLosesNothing(t *testing.T) {
	t.Parallel()
	w, folder := newWorld(t, save("first", "FIRST"))
	s := w.Open()
	s.Turn("save")
	var burst scripted.Reply
	for i := range 40 {
		burst = scripted.Calls(burst, save(fmt.Sprint("burst_", i), fmt.Sprintf("Burst %d.", i)))
	}
	w.Model.Add(burst, save("last", "LAST"))
	pid := s.Plugin("memory").PID
	s.Submit("save many")
	s.Await("MemorySaved", func(e events.Event) bool { return strings.HasPrefix(e.Source, "burst") })
	e2e.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	s.Settled()
	system := newSession(w)
	e2e.Contains(t, system, "FIRST")
	requests := w.Model.Requests()
	for i, result := range requests[3].Results() {
		text, err := os.ReadFile(fmt.Sprintf("%sburst_%d.md", folder, i))
		if err == nil || !result.IsError { // a note is whole and listed, or its save failed
			e2e.Contains(t, string(text), fmt.Sprintf("About Burst %d.", i))
			e2e.Contains(t, system, fmt.Sprintf("Burst %d.", i))
		}
	}
	w.Model.Add(save("after", "AFTER"))
	s.Turn("save again")
	e2e.Contains(t, newSession(w), "FIRST", "AFTER")
}

func BenchmarkRunWithNotes(b *testing.B) {
	for _, count := range []int{0, 200, 2000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			w, folder := newWorld(b)
			writeNotes(w, folder, count)
			newSession(w)
			for b.Loop() {
				newSession(w)
			}
		})
	}
}
