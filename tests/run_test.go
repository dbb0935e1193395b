// Package tests has the tests that concern the whole of verboo, through its binary.
package tests

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func TestATaskReadsEditsAndRuns(t *testing.T) {
	t.Parallel()
	w := e2e.New(t,
		scripted.Read("greet.sh"),
		scripted.Call("Edit", scripted.Args{"file_path": "greet.sh", "old_string": "helo", "new_string": "hello"}),
		scripted.Shell("sh greet.sh"),
		scripted.Say("Mended."),
	)
	w.Write("greet.sh", "echo helo\n")

	r := w.Headless("mend the greeting", "--permission-mode", "acceptEdits", "--allowedTools", "Bash(sh *)").Want(0)

	if r.Stdout != "Mended.\n" || r.Stderr != "" {
		t.Errorf("stdout %q, stderr %q", r.Stdout, r.Stderr)
	}
	e2e.Contains(t, w.Model.Requests()[3].LastResult().Text, "hello")
}

func TestAFrontEndApprovesACall(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Write("new.txt", "text\n"), scripted.Say("Written."))
	s := w.Open()

	s.Submit("write it")
	q := s.Question()
	e2e.Contains(t, q.Diff, "+text")
	q.Answer(events.Answer{Yes: true})

	if end := s.Settled(); end.Outcome != events.Success || w.Read("new.txt") != "text\n" {
		t.Errorf("the task ended with %+v", end)
	}
	s.Close().Want(0)
}

func TestLifecycleEventsComeInOrder(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Shell("true"), scripted.Shell("exit 7"), scripted.Say("Done."))
	w.Headless("first line\nsecond line", e2e.Bypass).Want(0)

	want := []events.Name{
		events.SessionStart, events.UserPromptSubmit, events.PreToolUse, events.PostToolUse, events.PreToolUse,
		events.PostToolUseFailure, events.Stop, events.TaskCompleted, events.SessionEnd,
	}
	got := w.Events(want...)
	if !slices.EqualFunc(got, want, func(e events.Event, name events.Name) bool { return e.Name == name }) {
		t.Fatalf("events: %+v", got)
	}
	e2e.Contains(t, got[5].Error, "Exit code 7")
	if end := got[7]; end.TaskSubject != "first line" || end.TaskStatus != "completed" || end.Usage.Tokens() == 0 {
		t.Errorf("the task's end: %+v", end)
	}
}

func TestReadingCallsRunAtOnceAndResultsKeepTheirOrder(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	second := make(chan struct{})
	worker := func(prompt string) scripted.Reply { return scripted.Call("Agent", scripted.Args{"prompt": prompt}) }
	w.Model.Add(scripted.Calls(worker("job-one"), worker("job-two")), scripted.Say("Done."))
	w.Model.Thread("job-one", scripted.Reply{Text: "answer one", Hold: second})
	w.Model.Thread("job-two", scripted.Reply{Text: "answer two", Before: func(*scripted.Request) { close(second) }})

	w.Headless("go").Want(0)

	results := w.Model.Requests()[3].Results()
	e2e.Contains(t, results[0].Text, "answer one")
	e2e.Contains(t, results[1].Text, "answer two")
}

func TestWritingCallsRunInOrder(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Calls(scripted.Shell("sleep 0.1; echo a >> f"), scripted.Shell("echo b >> f"), scripted.Shell("cat f")), scripted.Say("Done."))
	w.Headless("go", e2e.Bypass).Want(0)
	e2e.Contains(t, w.Model.Requests()[1].LastResult().Text, "a\nb")
}

func TestBadCallsGoBackToTheModel(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Calls(
		scripted.Call("Nothing", nil),
		scripted.Call("Read", scripted.Args{"path": "a"}),
		scripted.Call("Bash", scripted.Args{"command": 7}),
		scripted.Reply{Calls: []scripted.ToolCall{{Name: "Read", Arguments: `[1]`}}},
		scripted.Reply{Calls: []scripted.ToolCall{{ID: "twice", Name: "Glob", Arguments: `{"pattern":"*","path":null}`}, {ID: "twice", Name: "Glob", Arguments: `{"pattern":"*"}`}}},
	), scripted.Say("Done."))
	w.Headless("go").Want(0)

	results := w.Model.Requests()[1].Results()
	for i, want := range []string{"no tool named", "path", "command", "did not run", "", ""} {
		e2e.Contains(t, results[i].Text, want)
		if results[i].IsError != (want != "") {
			t.Errorf("result %d: %+v", i, results[i])
		}
	}
}

func TestWhatIsTypedDuringATurnSteersTheNextStep(t *testing.T) {
	t.Parallel()
	held := make(chan struct{})
	w := e2e.New(t, scripted.Reply{Text: "One.", Hold: held}, scripted.Say("Two."))
	s := w.Open()
	first := s.Submit("start")
	w.Model.WaitRequests(1)
	if second := s.Submit("and this"); second.TaskID != first.TaskID {
		t.Errorf("steering started %s beside %s", second.TaskID, first.TaskID)
	}
	close(held)
	if end := s.Settled(); end.LastAssistantMessage != "Two." || w.Model.Requests()[1].LastUser() != "and this" {
		t.Errorf("the task ended with %+v", end)
	}
}

func TestATurnCanBeStoppedAtAnyPoint(t *testing.T) {
	t.Parallel()
	w := e2e.New(t,
		scripted.Never(),
		scripted.Write("asked", "x"),
		scripted.Calls(scripted.Shell("touch running; sleep 300"), scripted.Shell("touch later")),
		scripted.Say("Still here."),
	)
	s := w.Open("--allowedTools", "Bash")
	for _, reach := range []func(){
		func() { w.Model.WaitRequests(1) },
		func() { s.Question() },
		func() { e2e.Eventually(t, "the command", func() bool { return w.Exists("running") }) },
	} {
		s.Submit("go")
		reach()
		s.Interrupt()
		if s.Settled().Outcome != events.Cancelled {
			t.Fatalf("the task ended with %+v", s.Settled())
		}
	}
	if end := s.Turn("again"); end.Outcome != events.Success || w.Exists("asked") || w.Exists("later") {
		t.Errorf("the task ended with %+v", end)
	}
}

func TestKeysReachNoShellOrJournal(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Shell("env > env.txt; tr '\\0' ' ' < /proc/$(cut -d ' ' -f 4 /proc/$PPID/stat)/environ > kernel.txt; cat leaked"), scripted.Say("Done."))
	w.Write("leaked", "key="+e2e.Key)
	r := w.Headless("my key is "+e2e.Key, e2e.Bypass, "--output-format", "stream-json").Want(0)

	for place, text := range map[string]string{
		"environment": w.Read("env.txt"), "journal": w.Read(w.Events()[0].TranscriptPath),
		"output": r.Stdout, "request": string(w.Model.Requests()[1].Body),
	} {
		if strings.Contains(text, e2e.Key) {
			t.Errorf("the key is in the %s", place)
		}
	}
	e2e.Contains(t, w.Model.Requests()[1].LastResult().Text, "key=[secret]")
	if runtime.GOOS == "linux" {
		e2e.Contains(t, w.Read("kernel.txt"), "ANTHROPIC_API_KEY="+strings.Repeat("*", len(e2e.Key))+" ")
	}
}

func TestThePromptLeavesRoomForSmallModels(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Say("Done."))
	w.Headless("hi").Want(0)
	if tokens := w.Model.Requests()[0].Tokens(); tokens > 4000 { // at four bytes a token; real tokenisers count a quarter more
		t.Errorf("the first request has %d tokens", tokens)
	}
}

func TestEachRequestExtendsTheOneBefore(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	for turn := range 10 {
		w.Env["TZ"] = []string{"Etc/GMT+12", "Etc/GMT-14"}[turn/5] // 26 hours later, so another day
		w.Model.Add(scripted.Call("MemorySave", scripted.Args{
			"name": fmt.Sprint("note", turn), "description": "a note", "type": "user", "content": "Likes tests.",
		}), scripted.Shell("date"), scripted.Say("Done."))
		w.Write("AGENTS.md", fmt.Sprint("Edition ", turn))
		w.Headless("go on", []string{"--verbose", "--continue"}[min(turn, 1)]).Want(0)
	}
	requests := w.Model.Requests()
	for i, r := range requests[1:] {
		if !r.Extends(requests[i]) {
			t.Fatalf("request %d does not extend the one before:\n%s\n%s", i+2, requests[i].System, r.System)
		}
	}
}

func TestAMaskedKeyIsNotWrittenOver(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Write("app.ini", "key="+e2e.Key+"\nport=1\n")
	results := w.Tools([]scripted.Reply{
		scripted.Read("app.ini"),
		scripted.Write("app.ini", "key=[secret]\nport=2\n"),
		scripted.Call("Edit", scripted.Args{"file_path": "app.ini", "old_string": "port=1", "new_string": "port=3"}),
		scripted.Write("notes", "[secret]"),
	}, e2e.Bypass)
	e2e.Contains(t, results[1].Text, "would be lost")
	if got := w.Read("app.ini") + w.Read("notes"); got != "key="+e2e.Key+"\nport=3\n[secret]" {
		t.Errorf("the files hold %q", got)
	}
}

func TestAStandInForAKeyStaysText(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Env["OPENAI_API_KEY"] = "not-needed"
	w.Write("client.py", `OpenAI(api_key="not-needed")`)
	e2e.Contains(t, w.Tools([]scripted.Reply{scripted.Read("client.py")})[0].Text, `api_key="not-needed"`)
}

func TestAnEmptyReplyIsNoAnswer(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Reply{Thinking: "Hm."}, scripted.Say("Done."), scripted.Say(""), scripted.Say(" \n"))
	wantAnswer(t, w.Headless("go"), "Done.")
	e2e.Contains(t, w.Headless("go").Want(1).Stderr, "empty")
}

func TestAResultCutForASmallWindowSaysHowToGetTheRest(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Settings(`{"model": "anthropic/small", "models": {"anthropic/small": {"contextWindow": 16000}}}`)
	w.Write("long", strings.Repeat("a line of some length\n", 1000))
	got := w.Tools([]scripted.Reply{scripted.Read("long")})[0].Text
	e2e.Contains(t, got, "left out", "parts of under 16000 bytes")
	if len(got) > 16_200 {
		t.Errorf("the result has %d bytes", len(got))
	}
}
