package app

import (
	tea "charm.land/bubbletea/v2"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/editor"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/link"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/transcript"
	"github.com/verboo-kernel/verboo/events"
)

// follow applies a link's updates for as long as its transcript is the one on screen.
func (m *Model) follow(k *link.Link, t *transcript.Transcript) tea.Cmd {
	return func() tea.Msg {
		updates, open := k.Next()
		return step(func() tea.Cmd {
			if !open || m.transcript != t {
				return nil
			}
			cmds := []tea.Cmd{m.follow(k, t)}
			for _, u := range updates {
				cmds = append(cmds, m.apply(u))
			}
			return tea.Batch(cmds...)
		})
	}
}

func (m *Model) apply(u link.Update) tea.Cmd {
	switch {
	case u.Asked != nil:
		return tea.Batch(m.approvals.add(u.Asked), m.alert(look.OneLine(u.Asked.Title)))
	case u.Withdrawn != nil:
		return m.approvals.remove(u.Withdrawn)
	case u.Delta != nil && isMain(u.Delta.AgentID):
		m.thinking = u.Delta.Text == "" && u.Delta.Reasoning != ""
		m.print(m.transcript.Stream(u.Delta.Text))
	case u.Event != nil && !m.replayed[u.Event.ID]:
		return m.event(u.Event)
	}
	return nil
}

func (m *Model) event(e *events.Event) tea.Cmd {
	switch e.Name {
	case events.Shown:
		return m.shown(e)
	case events.SessionEnd:
		if m.setup.Open.Join {
			return m.quit()
		}
	case events.PluginChanged:
		m.print(m.transcript.Notice(m.look.Warn, e.Text))
		// A plugin that died cannot take back what it shows.
		if state := events.PluginState(e.Reason); state == events.PluginCrashed || state == events.PluginFailed {
			delete(m.statuses, e.Plugin)
			delete(m.panels, e.Plugin)
		}
		return m.listPlugins()
	case events.TaskStopped:
		m.giveBack(m.transcript.Dequeue(e.Delivers)...)
	}
	m.pager.add(e)
	m.draw(e)
	// A prompt is kept as recorded, so with secrets masked. One that a command made was never typed.
	if e.Name == events.UserPromptSubmit && !m.transcript.Echoed {
		return m.keepPrompt(e.Prompt)
	}
	return m.track(e)
}

// keepPrompt starts the write at once, since a command may never run if the user leaves.
func (m *Model) keepPrompt(prompt string) tea.Cmd {
	path, kept := m.historyPath(), make(chan error, 1)
	m.keeping.Go(func() { kept <- editor.Keep(path, prompt) })
	return await(m, func() (events.None, error) { return events.None{}, <-kept }, nil)
}

func (m *Model) draw(e *events.Event) {
	if !isMain(e.AgentID) {
		m.print(m.transcript.Worker(e))
		return
	}
	m.thinking = false
	m.print(m.transcript.Apply(e))
}

func (m *Model) shown(e *events.Event) tea.Cmd {
	switch e.Slot {
	case events.SlotStatus:
		m.statuses[e.Plugin] = look.OneLine(e.Text)
	case events.SlotPanel:
		m.panels[e.Plugin] = e.Text
	case events.SlotProgress:
		if isMain(e.AgentID) {
			m.transcript.SetProgress(e.ToolUseID, e.Text)
		}
		m.pager.add(e)
	case events.SlotDraft:
		if word, _ := m.editor.Word(); word != "" && e.Text != "" {
			m.editor.Insert(" ")
		}
		m.editor.Insert(e.Text)
		return m.edited()
	default:
		m.print(m.transcript.Notice(m.look.Muted, e.Text))
	}
	return nil
}
