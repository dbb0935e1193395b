package compactor_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

const cleared = "[Old tool result content cleared]"

func saying(part string) func(events.Event) bool {
	return func(e events.Event) bool { return strings.Contains(e.Text, part) }
}

func TestTheWarningComesBeforeTheCompaction(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 200_000)
	s := w.Open()
	w.turn(s, "first", reporting(147_000, scripted.Say("a")))
	w.turn(s, "second", reporting(166_000, scripted.Say("b")))
	s.Await(events.Shown, saying("20k tokens are left"))
	w.turn(s, "third", reporting(166_900, scripted.Say("c")))
	w.wantSummaries(0)
	// Only the estimate of this prompt takes the count over the threshold.
	r := w.turn(s, "fourth "+filler(200))
	w.wantSummaries(1)
	w.has(r, "THE-SUMMARY", "fourth "+filler(200))
	w.lacks(r, "second")
}

func TestTheHardLimitBlocksInput(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 32_000, `"compaction": {"auto": false}`)
	s := w.Open()
	e2e.Contains(t, w.refusal(s, filler(40_000)), "Shorten it")
	w.turn(s, "first", reporting(30_500, scripted.Say("a")))
	e2e.Contains(t, w.refusal(s, "blocked"), "The context is full", "Run /compact")
	s.Submit("/compact")
	w.lacks(w.turn(s, "again"), "blocked", filler(100))
}

func TestClearingComesBeforeASummary(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 64_000)
	for i := range 20 {
		w.Write(fmt.Sprint(i), fmt.Sprintf("file-%d.\n", i)+filler(2500))
		w.step(scripted.Read(fmt.Sprint(i)))
	}
	w.Headless("read them all").Want(0)
	w.wantSummaries(0)
	w.wantNoOverflow()
	w.lacks(w.Model.Last(), "file-0.")
	w.has(w.Model.Last(), "file-17.", "file-18.", "file-19.")
	if first := w.Model.Last().Messages[2].Results[0].Text; first != cleared {
		t.Errorf("the first result is %.80q", first)
	}
}

func TestOldResultsAreCleared(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		age     time.Duration
		setting string
		cleared bool
	}{
		{35 * time.Hour, "", false},
		{37 * time.Hour, "", true},
		{37 * time.Hour, `"clearResultsAfterHours": 0`, false},
		{3 * time.Hour, `"clearResultsAfterHours": 2`, true},
	} {
		w := newWorld(t, 200_000, `"compaction": {`+c.setting+`}`)
		w.Write("old", "OLD-TEXT")
		w.Write("new", "NEW-TEXT")
		w.step(scripted.Read("old"))
		w.Headless("read").Want(0)
		w.age(c.age)
		w.step(scripted.Read("new"))
		w.Headless("read more", "--continue").Want(0)
		if r := w.Model.Last(); r.Contains(cleared) != c.cleared || r.Contains("OLD-TEXT") == c.cleared || !r.Contains("NEW-TEXT") {
			t.Errorf("%+v: %v", c, r.Messages)
		}
		w.wantSummaries(0)
	}
}

// age moves all that the journals hold into the past.
func (w *world) age(by time.Duration) {
	paths, _ := filepath.Glob(filepath.Join(w.Project().StateDir, "sessions", "*.jsonl"))
	then := `"time":"` + time.Now().Add(-by).UTC().Format(time.RFC3339) + `"`
	for _, path := range paths {
		e2e.NoError(w.T, os.WriteFile(path, regexp.MustCompile(`"time":"[^"]+"`).ReplaceAll([]byte(w.Read(path)), []byte(then)), 0o600))
	}
}

func TestCompactionsThatDoNotHelpStop(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 200_000)
	w.Write("f", "text")
	for range 20 {
		w.step(reporting(190_000, scripted.Read("f")))
	}
	r := w.Headless("work")
	if r.Code == 0 {
		t.Error("the run succeeded")
	}
	e2e.Contains(t, r.Stderr, "freed too little", "auto-compaction is off", "Run /compact")
	w.wantSummaries(3)
	if n := len(w.Model.Requests()); n != 7 {
		t.Errorf("%d requests", n)
	}
}

func TestAnEndedTurnIsNotRestarted(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 200_000)
	w.step(reporting(190_000, scripted.Say("done")))
	w.Headless("work").Want(0)
	w.Headless("/compact", "--continue").Want(0)
	if n := len(w.Model.Requests()); n != 2 || !asksSummary(w.Model.Last()) {
		t.Errorf("%d requests", n)
	}
}

func TestThreeFailuresSwitchItOff(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 200_000)
	refused := scripted.Fail(400, `{"error":{"message":"no summaries today"}}`)
	w.summary(refused, refused, refused)
	s := w.Open()
	for range 5 {
		w.turn(s, "go on", reporting(170_000, scripted.Say("a")))
	}
	s.Await("CompactionFailed", saying("no summaries today"), saying("auto-compaction is off"))
	s.Close()

	s = w.Open("--continue")
	w.turn(s, "go on", reporting(170_000, scripted.Say("a")))
	w.wantSummaries(3)
	e2e.Contains(t, s.Submit("/context").Output, "Auto-compaction is off")
	s.Submit("/compact")
	e2e.Contains(t, s.Submit("/context").Output, "Compacts at 167k")
}

func TestFailuresCountOnlyInARow(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 32_000)
	refused := scripted.Fail(400, `{"error":{"message":"no"}}`)
	for range 2 {
		w.summary(refused, scripted.Say("fine"), refused, refused, scripted.Say("fine"))
	}
	s := w.Open()
	for len(w.summaryRequests()) < 10 && len(w.Model.Requests()) < 200 {
		w.turn(s, "go on", scripted.Say(filler(1000)))
	}
	w.wantSummaries(10)
}

func TestAWindowThatShrinks(t *testing.T) {
	t.Parallel()
	for _, told := range []bool{true, false} {
		w := newWorld(t, 32_000)
		s := w.Open()
		for i := range 8 {
			w.turn(s, fmt.Sprintf("prompt-%d", i), scripted.Say(filler(2000)))
		}
		w.wantSummaries(0)
		w.Model.SetWindow(8000)
		if told {
			s.Close()
			w.configure(8000)
			s = w.Open("--continue")
			s.Submit("/compact")
			w.wantNoOverflow()
		}
		const prompt = "Não mude a API pública,\n  nem os testes."
		w.has(w.turn(s, prompt), "THE-SUMMARY", prompt)
		pieces := w.summaryRequests()
		w.has(pieces[0], "prompt-0")
		w.has(pieces[len(pieces)-1], "<earlier-summary>")
		e2e.Contains(t, s.Submit("/context").Output, "of 8k tokens")

		s.Close()
		s = w.Open("--continue")
		e2e.Contains(t, s.Submit("/context").Output, "of 8k tokens")
		s.Close()
		w.configure(64_000)
		e2e.Contains(t, w.Open("--continue").Submit("/context").Output, "of 64k tokens")
	}
}

func TestResultsLargerThanTheWindow(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 16_000)
	w.Write("big", filler(6000))
	w.step(scripted.Calls(scripted.Read("big"), scripted.Read("./big"), scripted.Read("././big")))
	w.Headless("THE-REQUEST").Want(0)
	w.wantNoOverflow()
	w.has(w.Model.Last(), "THE-REQUEST")
	if len(w.Model.Last().Results()) != 3 {
		t.Errorf("results: %v", w.Model.Last().Results())
	}
}

// All is as large as it may be: summaries, results, and what is put back.
func TestHeavyWorkKeepsGoing(t *testing.T) {
	t.Parallel()
	for _, window := range []int{16_000, 32_000, 128_000} {
		t.Run(fmt.Sprint(window), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(window), 1))
			w := newWorld(t, window)
			w.Write("AGENTS.md", filler(window/10))
			w.Write("sub/AGENTS.md", "Nested.\n"+filler(window/10))
			w.Write(".claude/skills/big/SKILL.md", filler(4000))
			w.step(scripted.Call("Skill", scripted.Args{"skill": "big"}))
			for step := range 12 {
				reply := scripted.Say(filler(random.IntN(window / 10)))
				for call := range 1 + random.IntN(window/6000) {
					name := fmt.Sprint("sub/", step, "-", call)
					w.Write(name, filler(7000))
					reply = scripted.Calls(reply, scripted.Read(name))
				}
				w.step(reply)
				w.summary(scripted.Say(filler(min(window/8, 20_000))))
			}
			prompt := "THE-REQUEST " + filler(window/20) + "ITS-END"
			r := w.Headless(prompt).Want(0)
			w.wantNoOverflow()
			w.has(w.Model.Last(), prompt)
			if strings.Contains(r.Stderr, "Compaction failed") {
				t.Error(r.Stderr)
			}
		})
	}
}

func TestWorkersAreCompacted(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 32_000)
	w.Write("f", "text")
	w.step(scripted.Call("Agent", scripted.Args{"description": "dig", "prompt": "THE-BRIEF"}))
	for range 12 {
		w.step(scripted.Calls(scripted.Say(filler(3000)), scripted.Read("f")))
	}
	w.step(scripted.Say("THE-REPORT"))
	w.Headless("delegate").Want(0)
	w.wantNoOverflow()
	all := w.Model.Requests()
	w.has(all[len(all)-2], "THE-BRIEF", "THE-SUMMARY")
	w.has(w.Model.Last(), "THE-REPORT")
	w.lacks(w.Model.Last(), "THE-SUMMARY")
}
