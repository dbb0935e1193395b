package app

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/usertext"
)

// press gives a key to whatever is in front.
func (m *Model) press(key tea.KeyPressMsg) tea.Cmd {
	name, leaving := key.String(), m.leaving
	m.hint, m.leaving = "", false
	switch {
	case name == "ctrl+z":
		return tea.Suspend
	case m.pager != nil:
		if m.pager.press(name, m.height) {
			m.pager = nil
		}
		return m.approvals.disturb()
	case m.picker != nil:
		cmd, finished := m.picker.press(key)
		if finished {
			m.picker = nil
		}
		return tea.Batch(cmd, m.approvals.disturb())
	case m.agents.selected != "":
		return tea.Batch(m.pressInTree(name), m.approvals.disturb())
	}
	if len(m.approvals.queue) > 0 {
		if cmd, taken := m.pressInQuestion(key); taken {
			return cmd
		}
	}
	if m.completion.open() {
		if cmd, taken := m.pressInCompletion(name); taken {
			return cmd
		}
	}
	return m.pressInEditor(key, leaving)
}

func (m *Model) pressInEditor(key tea.KeyPressMsg, leaving bool) tea.Cmd {
	empty := m.editor.Text() == ""
	switch name := key.String(); {
	case name == "enter":
		if !m.editor.Continue() {
			m.enter()
		}
	case name == "esc", name == "ctrl+c" && empty && m.busy() && !leaving:
		m.leaving = name == "ctrl+c"
		return m.interrupt()
	case name == "ctrl+c" && !empty:
		m.history.Add(m.editor.Text())
		m.editor.Set("")
	case name == "ctrl+c" && !leaving:
		m.hint, m.leaving = "Press ctrl+c again to leave", true
	case name == "ctrl+c", name == "ctrl+d" && empty:
		return m.quit()
	case name == "up", name == "ctrl+p":
		return m.moveOrRecall(-1)
	case name == "down", name == "ctrl+n":
		return m.moveOrRecall(1)
	case name == "shift+tab":
		return m.cycleMode()
	case name == "ctrl+g":
		return m.editOutside()
	case name == "ctrl+o":
		return m.openPager(events.MainAgent)
	case name == "ctrl+r":
		m.searchHistory()
	case name == "ctrl+t":
		return m.chooseWorker()
	default:
		if bound := m.offered(func(c events.Command) bool { return c.Key == name }); len(bound) > 0 && key.Text == "" {
			return m.runBound(bound[0])
		}
		m.editor.Press(key)
	}
	return m.edited()
}

// edited follows every change of the draft.
func (m *Model) edited() tea.Cmd {
	m.approvals.tabbed, m.approvals.answered = false, false
	return tea.Batch(m.complete(), m.approvals.disturb())
}

func (m *Model) paste(text string) tea.Cmd {
	switch {
	case m.pager != nil:
	case m.picker != nil:
		m.picker.query.Insert(text)
		m.picker.filter()
	case m.approvals.refusing:
		m.approvals.reason.Insert(text)
	default:
		m.editor.Insert(text)
		cmd := m.edited()
		m.completion.menu = menu{} // so that enter sends exactly what was pasted
		m.completion.listed = false
		return cmd
	}
	return nil
}

func (m *Model) moveOrRecall(by int) tea.Cmd {
	if !m.editor.Move(m.look.Inset(2), by) {
		m.history.Walk(&m.editor, by)
	}
	return m.approvals.disturb()
}

func (m *Model) searchHistory() {
	var items []item
	for _, entry := range slices.Backward(m.history.Entries()) {
		items = append(items, item{label: entry, value: entry})
	}
	m.picker = (&picker{title: "Earlier prompts", placeholder: "Type to search", all: items, choose: func(entry string) tea.Cmd {
		m.editor.Set(entry)
		return nil
	}}).filter()
}

// interrupt stops the turn. What was typed and not yet sent returns to the editor.
func (m *Model) interrupt() tea.Cmd {
	m.giveBack(m.unsent...)
	m.unsent = nil
	if isCommand(m.sending) {
		m.cancelSend()
	}
	var cmds []tea.Cmd
	for _, agent := range m.agents.all {
		if agent.Running && (agent.Depth == 0 || agent.Depth == 1 && !m.agents.main().Running) {
			cmds = append(cmds, m.stop(agent.Ref))
		}
	}
	return tea.Batch(cmds...)
}

// giveBack puts input that went nowhere before the draft.
func (m *Model) giveBack(texts ...string) {
	if len(texts) > 0 {
		m.editor.Set(strings.TrimSuffix(strings.Join(append(texts, m.editor.Text()), "\n"), "\n"))
	}
}

// editOutside hands the draft to the user's editor.
func (m *Model) editOutside() tea.Cmd {
	file, err := os.CreateTemp("", "verboo-prompt-*.md")
	if err == nil {
		_, err = file.WriteString(m.editor.Text())
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		m.fail(err)
		return nil
	}
	program := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	cmd := exec.Command("/bin/sh", "-c", program+` "$1"`, "sh", file.Name()) // the variable may hold arguments
	cmd.Stdin = os.Stdin
	return tea.ExecProcess(cmd, func(err error) tea.Msg {
		defer os.Remove(file.Name())
		var text string
		if err == nil {
			text, err = usertext.Read(file.Name())
		}
		return step(func() tea.Cmd {
			if err != nil {
				m.fail(fmt.Errorf("%s: %w", program, err))
			} else {
				m.editor.Set(strings.TrimRight(text, "\n"))
			}
			return m.approvals.disturb()
		})
	})
}
