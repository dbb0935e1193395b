package app

import (
	"context"
	"errors"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// enter takes the draft. It is sent when all before it has been.
func (m *Model) enter() {
	if text := m.editor.Text(); strings.TrimSpace(text) != "" {
		m.history.Add(text)
		m.unsent = append(m.unsent, text)
		m.editor.Set("")
	}
}

// isCommand tells "/name text" from a prompt, which may start with a path.
func isCommand(text string) bool {
	words := strings.Fields(text)
	return len(words) > 0 && len(words[0]) > 1 && strings.LastIndexByte(words[0], '/') == 0
}

// send submits the oldest input that waits, unless something is in the way.
func (m *Model) send() tea.Cmd {
	if len(m.unsent) == 0 || m.link == nil || m.done || m.wantedMode != "" || m.wantedModel != "" {
		return nil
	}
	text := m.unsent[0]
	if run := m.ownCommand(text); run != nil {
		m.unsent = m.unsent[1:]
		return tea.Batch(run(), m.send())
	}
	if m.sending != "" {
		return nil
	}
	ctx, cancel := context.WithCancel(m.ctx)
	m.unsent, m.sending, m.cancelSend = m.unsent[1:], text, cancel
	if isCommand(text) {
		m.print(m.transcript.Prompt(text))
		m.transcript.Echoed = true
	}
	main := m.agents.main()
	return func() tea.Msg {
		defer cancel()
		var result events.Submitted
		images, err := m.images(ctx, main.Scope, text)
		if err == nil {
			result, err = sdk.Request(ctx, m.client, events.Submit, events.SubmitRequest{Ref: main.Ref, Text: text, Images: images})
		}
		return step(func() tea.Cmd { return m.submitted(text, len(images), result, err) })
	}
}

func (m *Model) submitted(text string, images int, result events.Submitted, err error) tea.Cmd {
	m.sending = ""
	command := isCommand(text)
	if result.TaskID == "" {
		m.transcript.Echoed = false
	}
	switch {
	case errors.Is(err, context.Canceled):
		m.print(m.transcript.Marked(m.look.Muted.Render("■"), m.look.Muted, "Stopped"))
	case err != nil:
		m.fail(err)
		if !command {
			m.giveBack(text)
		}
	case images > 0:
		m.hint = prose.Count(images, "image") + " attached"
	}
	m.output(result)
	if command { // which may have changed what plugins offer
		return tea.Batch(m.listPlugins(), m.listAgents())
	}
	return m.listAgents()
}

// output prints a command's text as it was laid out.
func (m *Model) output(result events.Submitted) {
	if result.ExitCode != 0 {
		m.print(m.transcript.Failure(result.Output))
		return
	}
	var rows []string
	for _, line := range look.Lines(result.Output) {
		rows = append(rows, m.look.Wrap(look.Margin, look.Margin, line)...)
	}
	m.print(m.transcript.Block(rows))
}

// runBound runs the command that a plugin has bound to a key.
func (m *Model) runBound(c events.Command) tea.Cmd {
	if m.link == nil {
		return nil
	}
	return request(m, events.Submit, events.SubmitRequest{Ref: m.link.Main.Ref, Text: "/" + c.Name}, func(result events.Submitted) tea.Cmd {
		m.output(result)
		return m.listPlugins()
	})
}
