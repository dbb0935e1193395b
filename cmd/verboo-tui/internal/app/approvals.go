package app

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/editor"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/link"
	"github.com/verboo-kernel/verboo/events"
)

// approvals are the open questions. The first is on screen.
//
// A key that was meant for the editor must never answer one. So a question gets
// the keys only when the keyboard has rested since it appeared, and the editor is
// empty or the user has left it with tab.
type approvals struct {
	queue []*link.Question
	card  card

	keyRest
	tabbed   bool // the user left a draft for the question
	refusing bool // the reason is being written
	reason   editor.Editor
}

func (a *approvals) add(q *link.Question) tea.Cmd {
	if a.queue = append(a.queue, q); len(a.queue) > 1 {
		return nil
	}
	return a.showFirst()
}

func (a *approvals) remove(q *link.Question) tea.Cmd {
	at := slices.Index(a.queue, q)
	if at < 0 {
		return nil
	}
	a.queue = slices.Delete(a.queue, at, at+1)
	if at > 0 {
		return nil
	}
	return a.showFirst()
}

func (a *approvals) showFirst() tea.Cmd {
	a.card, a.refusing, a.reason = card{}, false, editor.Editor{}
	if len(a.queue) == 0 {
		a.tabbed, a.answered = false, false
		return nil
	}
	a.card.question = a.queue[0].Question
	return a.disturb()
}

// disturb starts the quiet time anew.
func (a *approvals) disturb() tea.Cmd {
	if len(a.queue) == 0 {
		return nil
	}
	return a.restart()
}

func (a *approvals) waits(agent string) bool {
	return slices.ContainsFunc(a.queue, func(q *link.Question) bool { return q.AgentID == agent })
}

// answerable reports whether y, a and n would answer now.
func (m *Model) answerable() bool {
	a := &m.approvals
	return len(a.queue) > 0 && a.rested && (a.tabbed || m.editor.Text() == "")
}

// pressInQuestion reports whether the key was the question's.
func (m *Model) pressInQuestion(key tea.KeyPressMsg) (tea.Cmd, bool) {
	a, name := &m.approvals, key.String()
	switch {
	case a.refusing && name == "enter":
		return m.answer(events.Answer{Reason: strings.TrimSpace(a.reason.Text())}), true
	case a.refusing && (name == "esc" || name == "ctrl+c"):
		a.refusing = false
	case a.refusing:
		a.reason.Press(key)
	case name == "tab" && m.editor.Text() != "" && !m.completion.open():
		a.tabbed = !a.tabbed
	case name == "pgup", name == "pgdown", (name == "up" || name == "down") && (a.tabbed || m.editor.Text() == ""):
		a.card.scroll(name)
	case name == "esc" && !m.busy():
		return m.answer(events.Answer{}), true
	case !slices.Contains([]string{"y", "a", "n"}, name):
		return nil, false
	case !m.answerable():
		return nil, a.answered || a.tabbed // too early, and not meant as text
	case name == "y":
		return m.answer(events.Answer{Yes: true}), true
	case name == "a" && len(a.card.question.Rules) > 0:
		return m.answer(events.Answer{Yes: true, Always: true}), true
	case name == "n":
		a.refusing = true
	default:
		return nil, false
	}
	return nil, true
}

func (m *Model) answer(answer events.Answer) tea.Cmd {
	q := m.approvals.queue[0]
	q.Answer(answer)
	if len(q.ToolInput) == 0 && q.Diff == "" { // a plan, say, is worth keeping
		m.print(m.transcript.Block(m.approvals.card.record(m.look, answer.Yes)))
	}
	if answer.Always {
		m.print(m.transcript.Notice(m.look.Muted, "Always allowed in this project: "+strings.Join(q.Rules, ", ")))
	}
	m.approvals.answered = true
	return m.approvals.remove(q)
}

func (m *Model) questionFrame(height int) frame {
	l, a := m.look, &m.approvals
	var foot frame
	switch {
	case a.refusing:
		foot = field(l.Inset(2), &a.reason, "", "Say why, or what to do instead", 3)
		foot.add(keyHints(l, true, "enter", "refuse", "esc", "back"))
	case m.editor.Text() != "" && !a.tabbed:
		foot.add(keyHints(l, true, "tab", "answer this, and keep your draft"))
	default:
		foot.add(a.card.choices(l.Inset(2), m.answerable(), "no, with a reason")...)
	}
	return a.card.frame(l, len(a.queue), foot, height)
}
