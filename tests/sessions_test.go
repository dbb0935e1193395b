package tests

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func TestACallInFlightAtACrashIsClosedAndNeverRepeated(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Shell("echo once >> log; sleep 300"), scripted.Say("Checked."))
	p := w.Start("run", "-p", "go", e2e.Bypass)
	e2e.Eventually(t, "the command", func() bool { return w.Exists("log") && w.Read("log") != "" })
	p.Kill()

	w.Run("run", "-p", "--continue", e2e.Bypass).Want(0)

	e2e.Contains(t, w.Model.Requests()[1].LastResult().Text, "outcome is unknown")
	if ends := w.Events(events.TaskCompleted); w.Read("log") != "once\n" || len(ends) != 2 || ends[0].Outcome != events.Unknown {
		t.Errorf("log %q, ends %+v", w.Read("log"), ends)
	}
}

func TestASessionHasOneWriter(t *testing.T) {
	t.Parallel()
	const id = "0b0e2c52-6f0f-4c0e-9a41-0d2c5d0e7a11"
	w := e2e.New(t, scripted.Never(), scripted.Say("Resumed."))
	owner := w.Start("run", "-p", "first", "--session-id", id)
	w.Model.WaitRequests(1)

	e2e.Contains(t, w.Headless("second", "--resume", id).Want(1).Stderr, "in use")
	e2e.Contains(t, w.Run("sessions", "delete", id).Want(1).Stderr, "in use")
	owner.Kill()
	e2e.Contains(t, w.Headless("second", "--session-id", id).Want(2).Stderr, "--resume")
	w.Headless("third", "--resume", id[:8]).Want(0)
	if last := w.Model.Requests()[1]; !last.Contains("first") || last.Count("second") > 0 {
		t.Errorf("the resumed history: %+v", last.Messages)
	}
}

func TestADamagedJournalKeepsEveryIntactRecord(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Write("file", "content")
	s := w.Open()
	for turn := range 10 {
		w.Model.Add(scripted.Read("file"), scripted.Say(fmt.Sprintf("answer-%d.", turn)))
		s.Turn(fmt.Sprintf("question-%d.", turn))
	}
	s.Close().Want(0)
	path := w.Events()[0].TranscriptPath
	whole := []byte(w.Read(path))
	w.Model.Handle(func(*scripted.Request) scripted.Reply { return scripted.Say("after-damage") })

	random := rand.New(rand.NewPCG(1, 2))
	for trial := range 12 {
		at := random.IntN(len(whole))
		damaged := bytes.Clone(whole[:at])
		if trial%2 == 1 {
			damaged = bytes.Clone(whole)
			clear(damaged[at:min(at+4096, len(whole))])
		}
		w.Write(path, string(damaged))
		r := w.Headless("added-turn", "--resume", s.SessionID).Want(0)
		if trial%2 == 1 {
			e2e.Contains(t, r.Stderr, "damaged")
		}
		if again := w.Headless("last-turn", "--resume", s.SessionID).Want(0); again.Stderr != "" {
			t.Errorf("the second resume said %q", again.Stderr)
		}
		last := w.Model.Last()
		want := []string{"added-turn", "after-damage"}
		for line := range strings.Lines(string(whole)) {
			for turn := range 10 {
				for _, text := range []string{fmt.Sprintf("question-%d.", turn), fmt.Sprintf("answer-%d.", turn)} {
					if strings.Contains(line, `"text":"`+text) && bytes.Contains(damaged, []byte(line)) {
						want = append(want, text)
					}
				}
			}
		}
		e2e.Contains(t, fmt.Sprint(last.Messages), want...)
	}
}

func TestInstancesInOneProjectKeepEverySessionAndApproval(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	var sessions []*e2e.Session
	var questions []*e2e.Question
	var all []scripted.Reply
	for i := range 8 {
		call := scripted.Shell(fmt.Sprintf("./tool%d", i))
		all = append(all, call)
		w.Model.Thread(fmt.Sprintf("job-%d", i), call, scripted.Say("Done."))
		s := w.Open()
		s.Submit(fmt.Sprintf("job-%d", i))
		sessions, questions = append(sessions, s), append(questions, s.Question())
	}
	for _, q := range questions {
		q.Answer(events.Answer{Yes: true, Always: true})
	}
	for _, s := range sessions {
		s.Settled()
		s.Close().Want(0)
	}
	if list := w.Run("sessions").Want(0).Stdout; strings.Count(list, "job-") != 8 {
		t.Errorf("sessions:\n%s", list)
	}
	w.Model.Add(scripted.Calls(all...), scripted.Say("Done."))
	w.Headless("all of them").Want(0)
}

func TestDeltasAreNotStored(t *testing.T) {
	t.Parallel()
	const size = 1 << 20
	w := e2e.New(t, scripted.Reply{Text: strings.Repeat("x", size), Deltas: 100_000})
	if r := w.Headless("go").Want(0); len(r.Stdout) != size+1 {
		t.Errorf("the answer has %d bytes", len(r.Stdout))
	}
	var stored int64
	err := filepath.Walk(w.Path("~/.verboo"), func(_ string, info os.FileInfo, err error) error {
		if err == nil {
			stored += info.Size()
		}
		return err
	})
	if err != nil || stored > 5*size/2 {
		t.Errorf("%d bytes are stored: %v", stored, err)
	}
}

func TestSessionsCanBeShownPrunedAndDeleted(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Say("Old answer."), scripted.Shell("echo hi"), scripted.Say("New answer."))
	w.Headless("old question", "--session-id", "old").Want(0)
	w.Headless("new question", "--session-id", "new").Want(0)
	then := time.Now().AddDate(-1, 0, 0)
	e2e.NoError(t, os.Chtimes(w.Events()[0].TranscriptPath, then, then))
	e2e.Contains(t, w.Run("sessions", "show", "new").Want(0).Stdout, "> new question", "Bash echo hi", "New answer.")
	e2e.Contains(t, w.Run("sessions", "prune").Want(0).Stdout, "1 session")
	if list := w.Run("sessions", "list").Want(0).Stdout; strings.Contains(list, "old") || !strings.Contains(list, "new question") {
		t.Errorf("after pruning:\n%s", list)
	}
	w.Settings(`{"sessions": {"keepDays": 0}}`)
	e2e.Contains(t, w.Run("sessions", "prune").Want(2).Stderr, "for ever")
	w.Run("sessions", "delete", "new").Want(0)
	e2e.Contains(t, w.Run("sessions", "--json").Want(0).Stdout, "[]")
}

func TestNothingRunsOnceTheJournalCannotBeWritten(t *testing.T) {
	t.Parallel()
	reply := scripted.Shell("touch ran")
	reply.Text = strings.Repeat("x", 200_000)
	w := e2e.New(t, reply)
	limited := w.Command("sh", "-c", `ulimit -f 128; exec "$@"`, "sh", e2e.Binary(t), "run", "-p", "go", e2e.Bypass)
	e2e.Contains(t, w.Launch(limited).Wait().Want(1).Stderr, "journal cannot be written")
	if w.Exists("ran") {
		t.Error("the command ran")
	}
}

func TestAPromptThatWasRecordedSurvivesACrash(t *testing.T) {
	t.Parallel()
	for _, last := range []events.Name{events.UserPromptSubmit, events.TaskStarted, events.MessageAdded} {
		w := e2e.New(t, scripted.Say("One."), scripted.Say("Two."), scripted.Say("Three."))
		w.Headless("the-task").Want(0)
		path := w.Events()[0].TranscriptPath
		whole := w.Read(path)
		at := strings.Index(whole, `"hook_event_name":"`+string(last))
		w.Write(path, whole[:at+strings.Index(whole[at:], "\n")+1])

		w.Run("run", "-p", "--continue").Want(0)
		w.Headless("more", "--continue").Want(0)

		for _, r := range w.Model.Requests() {
			if n := r.Count("the-task"); n != 1 {
				t.Errorf("after %s, the prompt is there %d times: %+v", last, n, r.Messages)
			}
		}
	}
}

func TestAWholeIDBeatsTheStartOfAnother(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Say("One."), scripted.Say("Ten."))
	w.Headless("go", "--session-id", "job-1").Want(0)
	w.Headless("go", "--session-id", "job-10").Want(0)
	e2e.Contains(t, w.Run("sessions", "show", "job-1").Want(0).Stdout, "One.")
	e2e.Contains(t, w.Run("sessions", "show", "job").Want(2).Stderr, "2 sessions")
}
