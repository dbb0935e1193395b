package buddy

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

var ana = companionOf("ana")

func newWorld(t *testing.T, replies ...scripted.Reply) *e2e.World {
	t.Parallel()
	w := e2e.New(t, replies...)
	w.Settings(`{"userId": "ana"}`)
	return w
}

func shows(slot events.Slot, holds func(text string) bool) func(events.Event) bool {
	return func(e events.Event) bool { return e.Plugin == "buddy" && e.Slot == slot && holds(e.Text) }
}

func feels(m mood) func(events.Event) bool {
	return shows(events.SlotStatus, func(text string) bool {
		for _, line := range append([]string{""}, m.lines...) {
			if text == ana.status(m, line) && (line == "") == (m.lines == nil) {
				return true
			}
		}
		return false
	})
}

// The manual's card pins who gets which companion.
func TestTheCardFollowsFromTheID(t *testing.T) {
	w := newWorld(t)
	card := w.Headless("/buddy").Want(0).Stdout
	e2e.Contains(t, w.Read(e2e.Root(t)+"/docs/buddy.md"), "```\n"+card+"```")
	e2e.Contains(t, w.Headless("/buddy dance").Want(2).Stderr, "usage: /buddy")
}

func TestARandomIDIsStoredOnce(t *testing.T) {
	w := newWorld(t)
	w.Settings(`{}`)
	first, second := w.Start("run", "-p", "/buddy"), w.Start("run", "-p", "/buddy")
	cards := first.Wait().Want(0).Stdout + second.Wait().Want(0).Stdout
	id := identity(strings.TrimSpace(w.Read("~/.verboo/user-id")))
	if cards != strings.Repeat(companionOf(id).card()+"\n", 2) {
		t.Errorf("for %q:\n%s", id, cards)
	}
}

func TestItReactsToItsNameAndToFailureAndRecovery(t *testing.T) {
	w := newWorld(t, scripted.Shell("exit 1"), scripted.Shell("touch mended"), scripted.Say("done"), scripted.Fail(400, "bad request"))
	s := w.Open(e2e.Bypass)
	s.Await(events.Shown, feels(calm))
	s.Turn("wish me luck, " + ana.name + "!")
	s.Await(events.Shown, shows(events.SlotPanel, func(text string) bool { return strings.Contains(text, ana.name) }))
	s.Await(events.Shown, feels(worried))
	s.Await(events.Shown, feels(relieved))
	s.Turn("again")
	s.Await(events.Shown, feels(worried))
}

func TestOffLastsUntilOn(t *testing.T) {
	w := newWorld(t, scripted.Say("hello"))
	s := w.Open()
	s.Await(events.Shown, feels(calm))
	s.Submit("/buddy off")
	s.Await(events.Shown, shows(events.SlotStatus, func(text string) bool { return text == "" }))
	s.Close()

	s = w.Open()
	s.Turn("hello " + ana.name)
	for _, e := range s.Seen(events.PluginChanged, events.Shown) {
		if e.Plugin == "buddy" {
			t.Errorf("it woke: %+v", e)
		}
	}
	s.Submit("/buddy on")
	s.Await(events.Shown, feels(calm))
}

func TestModelRequestsAreTheSameWithoutIt(t *testing.T) {
	w := newWorld(t)
	session := func(present bool) []byte {
		before := len(w.Model.Requests())
		w.Model.Add(scripted.Shell("exit 1"), scripted.Shell("true > /dev/null"), scripted.Say("done"), scripted.Say("bye"))
		s := w.Open(e2e.Bypass)
		s.Turn("hello " + ana.name)
		if present {
			s.Await(events.Shown, feels(relieved))
			s.Submit("/buddy")
		}
		s.Turn("goodbye")
		s.Close()
		var bodies []byte
		for _, r := range w.Model.Requests()[before:] {
			bodies = append(bodies, r.Body...)
		}
		return regexp.MustCompile(`"(id|tool_use_id)":"[^"]*"`).ReplaceAll(bodies, nil)
	}
	with := session(true)
	w.Settings(`{"plugins": {"buddy": {"enabled": false}}}`)
	if without := session(false); !bytes.Equal(with, without) || len(w.Model.Requests()) != 8 {
		t.Errorf("with:\n%s\nwithout:\n%s", with, without)
	}
}
