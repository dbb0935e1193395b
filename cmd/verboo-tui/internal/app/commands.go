package app

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
	"github.com/verboo-kernel/verboo/events"
)

// A command is one that the terminal runs itself.
type command struct {
	name, hint, description string
	run                     func(argument string) tea.Cmd
}

func (m *Model) ownCommands() []command {
	return []command{
		{"help", "", "Show the commands and keys", m.help},
		{"model", "[name]", "Change the model", m.chooseModel},
		{"resume", "[id]", "Go back to an earlier session", m.resume},
		{"clear", "", "Start a new session", m.clear},
		{"cost", "", "Show the tokens and cost of this session", m.cost},
		{"plugins", "[logs NAME | check PATH | reload]", "Show the plugins and their state", m.showPlugins},
		{"workers", "", "Open or stop a worker", func(string) tea.Cmd { return m.chooseWorker() }},
		{"exit", "", "Leave", func(string) tea.Cmd { return m.quit() }},
	}
}

// ownCommand returns nil for input that is the kernel's.
func (m *Model) ownCommand(text string) step {
	name, argument, _ := strings.Cut(strings.TrimSpace(text), " ")
	if name == "/quit" {
		name = "/exit"
	}
	if name == "/plugins" && argument != "" { // logs, reload and the like are the manager's
		return nil
	}
	for _, c := range m.ownCommands() {
		if name == "/"+c.name {
			return func() tea.Cmd { return c.run(strings.TrimSpace(argument)) }
		}
	}
	return nil
}

// commands lists the terminal's own, and then the plugins', which have no run.
func (m *Model) commands() []command {
	all := m.ownCommands()
	for _, offer := range m.offered(func(c events.Command) bool { return c.Slash }) {
		if !slices.ContainsFunc(all, func(c command) bool { return c.name == offer.Name }) {
			all = append(all, command{name: offer.Name, hint: offer.Hint, description: offer.Description})
		}
	}
	return all
}

func (m *Model) commandItems() []item {
	var items []item
	for _, c := range m.commands() {
		items = append(items, item{"/" + c.name, c.description, "/" + c.name})
	}
	return items
}

// argumentHint says what may follow a command, while nothing does.
func (m *Model) argumentHint() string {
	if draft := m.editor.Text(); strings.HasPrefix(draft, "/") {
		for _, c := range m.commands() {
			if draft == "/"+c.name+" " {
				return look.OneLine(c.hint)
			}
		}
	}
	return ""
}

func (m *Model) listPlugins() tea.Cmd {
	return request(m, events.GetStatus, events.None{}, func(s events.Status) tea.Cmd {
		m.plugins = s.Plugins
		return nil
	})
}

// offered returns the plugins' commands that keep accepts, by name.
func (m *Model) offered(keep func(events.Command) bool) []events.Command {
	var firm, yielding []events.Command
	for _, p := range m.plugins {
		for _, c := range p.Manifest.Commands {
			if keep(c) && c.Yields {
				yielding = append(yielding, c)
			} else if keep(c) {
				firm = append(firm, c)
			}
		}
	}
	commands := slices.Concat(firm, yielding)
	slices.SortStableFunc(commands, func(a, b events.Command) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(commands, func(a, b events.Command) bool { return a.Name == b.Name })
}
