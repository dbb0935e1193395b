package main_test

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func touch(file string) scripted.Reply {
	return scripted.Shell("touch " + file)
}

func worker(name string) scripted.Reply {
	return scripted.Call("Agent", scripted.Args{"description": "job " + name, "prompt": "task-" + name})
}

func TestThreeQuestionsAtOnceAllAppear(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	names := []string{"one", "two", "three"}
	w.Model.Add(scripted.Calls(worker(names[0]), worker(names[1]), worker(names[2])), scripted.Say("all done"))
	for _, name := range names {
		w.Model.Thread("task-"+name, touch(name+".txt"), scripted.Say("made"))
	}
	term := start(t, w)
	term.press("go", enter)
	term.await("1 of 3")
	for left := len(names); left > 0; left-- {
		var asker int
		term.until("the next worker's question", func() bool {
			screen := term.screen.String()
			asker = slices.IndexFunc(names, func(name string) bool {
				return strings.Contains(screen, ": job "+name+"\n") && strings.Contains(screen, "$ touch "+name+".txt")
			})
			return asker >= 0 && (left == 1 || strings.Contains(screen, fmt.Sprintf("1 of %d", left)))
		})
		names = slices.Delete(names, asker, asker+1)
		term.answer("y")
	}
	term.await("all done")
	if !w.Exists("one.txt") || !w.Exists("two.txt") || !w.Exists("three.txt") {
		t.Errorf("a file is missing:\n%s", term.text())
	}
}

func TestTypingNeverAnswers(t *testing.T) {
	t.Parallel()
	w, hold := e2e.New(t), make(chan struct{})
	call := touch("made.txt")
	call.Hold = hold
	w.Model.Add(call, scripted.Say("fine"))
	term := start(t, w)
	term.press("go", enter, "well ")
	term.await("┃ well")
	close(hold)
	term.await("$ touch made.txt")
	term.press("any")
	time.Sleep(time.Second) // longer than the pause after which a question takes keys
	term.press("a yarn")
	term.await("┃ well anya yarn", "$ touch made.txt")

	term.press(tab)
	term.answer("n")
	term.press("use make", enter)
	term.await("fine", "┃ well anya yarn")
	if got := w.Model.Requests()[1].LastResult().Text; w.Exists("made.txt") || !strings.Contains(got, "use make") {
		t.Errorf("the model read %q", got)
	}
}

func TestAlwaysShowsItsRuleAndHolds(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Model.Add(touch("a.txt"), touch("a.txt"), scripted.Say("twice"))
	term := start(t, w)
	term.press("go", enter)
	term.await("always: Bash(touch")
	term.answer("a")
	term.await("twice")
	if n := len(w.Events(events.PostToolUse)); n != 2 {
		t.Errorf("%d calls ran", n)
	}
	if !bytes.Contains(regexp.MustCompile("\x1b][^\a\x1b]*\a").ReplaceAll(term.output(), nil), []byte("\a")) {
		t.Error("the bell did not ring")
	}
}

func TestAnEditShowsItsDiffAndEscapeWithdrawsIt(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Write("a.txt", "keep\nold\n")
	w.Model.Add(
		scripted.Read("a.txt"),
		scripted.Call("Edit", scripted.Args{"file_path": "a.txt", "old_string": "old", "new_string": "new"}),
	)
	term := start(t, w)
	term.press("go", enter)
	term.await("2 - old", "2 + new")
	term.press(escape)
	term.await("Stopped", idle)
	if strings.Contains(term.text(), "2 + new") || w.Read("a.txt") != "keep\nold\n" {
		t.Errorf("the question or the edit remains:\n%s", term.text())
	}
}
