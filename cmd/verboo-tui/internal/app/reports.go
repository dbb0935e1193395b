package app

import (
	"cmp"
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/transcript"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
)

// table prints rows of cells in columns, under the command that asked for them.
// The last column wraps.
func (m *Model) table(echo string, rows [][]string) {
	l := m.look
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], l.Cells(cell))
		}
	}
	var lines []string
	for _, row := range rows {
		lead := look.Margin
		for i, cell := range row[:len(row)-1] {
			lead += l.Pad(cell, widths[i]+2)
		}
		if last := row[len(row)-1]; l.Cells(lead)+min(12, l.Cells(last)) > l.Width {
			lines = append(lines, l.Wrap(look.Margin, look.Margin, lead[len(look.Margin):]+last)...)
		} else {
			lines = append(lines, l.Wrap(lead, strings.Repeat(" ", l.Cells(lead)), last)...)
		}
	}
	m.print(m.transcript.Prompt(echo))
	m.print(m.transcript.Block(lines))
}

func (m *Model) help(string) tea.Cmd {
	var rows [][]string
	add := func(name, meaning string) {
		rows = append(rows, []string{m.look.Accent.Render(look.OneLine(name)), meaning})
	}
	for _, c := range m.commands() {
		add("/"+c.name, look.OneLine(c.description)+" "+m.look.Muted.Render(look.OneLine(c.hint)))
	}
	rows = append(rows, []string{""})
	add("enter", "Send; during a turn, steer the next step")
	add("ctrl+j", `New line; also shift+enter, or \ and enter`)
	add("esc", "Stop the turn")
	add("shift+tab", "Change the permission mode")
	add("@", "Complete a file or an agent; an image's path attaches it")
	add("↑ ↓ ctrl+r", "Recall or search earlier prompts")
	add("ctrl+g", "Write in $EDITOR")
	add("ctrl+o", "Show the whole transcript, with calls expanded")
	add("ctrl+t", "Open or stop a worker")
	add("ctrl+c", "Clear the draft; twice, leave")
	for _, c := range m.offered(func(c events.Command) bool { return c.Key != "" }) {
		add(c.Key, look.OneLine(c.Description))
	}
	m.table("/help", rows)
	return nil
}

// costColumns is the width of all that /cost shows beside an agent's name.
const costColumns = 54

func (m *Model) cost(string) tea.Cmd {
	return request(m, events.List, m.agents.main().Ref, func(all []events.Agent) tea.Cmd {
		heading := []string{"agent", "input", "cache read", "cache write", "output", "cost"}
		for i := range heading {
			heading[i] = m.look.Muted.Render(heading[i])
		}
		rows := [][]string{heading}
		add := func(name string, u events.Usage) {
			rows = append(rows, []string{
				name, prose.Tokens(u.InputTokens), prose.Tokens(u.CacheReadTokens), prose.Tokens(u.CacheWriteTokens),
				prose.Tokens(u.OutputTokens), fmt.Sprintf("$%.4f", u.CostUSD),
			})
		}
		for _, agent := range all {
			name := transcript.WorkerName(agent.Scope)
			if !isMain(agent.AgentID) {
				name += " " + m.look.Muted.Render(look.OneLine(agent.Subject))
			}
			add(m.look.Clip(name, max(10, m.look.Width-costColumns)), agent.Usage)
		}
		if len(all) > 1 {
			add(m.look.Bold.Render("total"), totalUsage(all))
		}
		m.table("/cost", rows)
		return nil
	})
}

func (m *Model) showPlugins(string) tea.Cmd {
	return request(m, events.GetStatus, events.None{}, func(status events.Status) tea.Cmd {
		l := m.look
		var rows [][]string
		for _, p := range status.Plugins {
			state := l.Bad.Render(string(p.State))
			switch {
			case p.Linked:
				state = l.Muted.Render("linked")
			case p.State == events.PluginRunning:
				state = l.Good.Render(string(p.State))
			case p.State == events.PluginIdle:
				state = l.Muted.Render(string(p.State))
			}
			about := look.OneLine(cmp.Or(p.Error, p.Manifest.Description))
			if p.Restarts > 0 {
				about += " (" + prose.Count(p.Restarts, "restart") + ")"
			}
			rows = append(rows, []string{l.Bold.Render(look.OneLine(p.Manifest.Name)), state, about})
		}
		m.table("/plugins", rows)
		return nil
	})
}
