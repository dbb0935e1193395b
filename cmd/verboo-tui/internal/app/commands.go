package app

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/transcript"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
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

func (m *Model) chooseModel(name string) tea.Cmd {
	if name != "" {
		return m.setModel(name)
	}
	current := m.agents.main().Model
	return await(m, func() ([]item, error) { return m.modelItems(current), nil }, func(items []item) tea.Cmd {
		m.picker = (&picker{title: "Model for this session", placeholder: "Choose one, or type provider/id", all: items, free: true, choose: m.chooseModel}).filter()
		return nil
	})
}

// setModel holds back what is typed next until the kernel has answered.
func (m *Model) setModel(name string) tea.Cmd {
	m.wantedModel = name
	set := events.SetRequest{Ref: m.agents.main().Ref, Model: name}
	return func() tea.Msg {
		main, err := m.client.Set(m.ctx, set)
		return step(func() tea.Cmd {
			if m.wantedModel = ""; err != nil {
				m.fail(err)
				return nil
			}
			m.agents.all[0].Model = main.Model
			m.print(m.transcript.Notice(m.look.Muted, "The model is now "+main.Model))
			return m.listAgents()
		})
	}
}

// modelItems offers the tiers and aliases that can be used here.
func (m *Model) modelItems(current string) []item {
	var items []item
	for _, name := range []string{current, "good", "fast", "opus", "sonnet", "haiku"} {
		model, err := m.client.Model(m.ctx, name)
		if err != nil || slices.ContainsFunc(items, func(it item) bool { return it.value == model.Name }) {
			continue
		}
		if name == current {
			name = "in use"
		}
		detail := fmt.Sprintf("%s · %s window", name, prose.Tokens(model.ContextWindow))
		if p := model.Price; p != nil {
			detail += fmt.Sprintf(" · $%g in, $%g out", p.Input, p.Output)
		}
		items = append(items, item{model.Name, detail, model.Name})
	}
	return items
}

func (m *Model) resume(id string) tea.Cmd {
	if m.link == nil || id == m.link.Main.SessionID {
		return nil
	}
	if id != "" {
		request := m.setup.Open
		request.SessionID, request.Resume = id, true
		return m.open(request)
	}
	current := m.link.Main.SessionID
	return request(m, events.ListSessions, events.None{}, func(sessions []events.Session) tea.Cmd {
		slices.SortFunc(sessions, func(a, b events.Session) int { return b.Updated.Compare(a.Updated) })
		var items []item
		for _, s := range sessions {
			if s.ID != current && s.Subject != "" {
				items = append(items, item{s.Subject, look.Ago(time.Since(s.Updated)), s.ID})
			}
		}
		if len(items) == 0 {
			m.hint = "No earlier sessions in this project"
			return nil
		}
		m.picker = (&picker{title: "Resume a session", placeholder: "Type to search", all: items, choose: m.resume}).filter()
		return nil
	})
}

func (m *Model) clear(string) tea.Cmd {
	request, main := m.setup.Open, m.agents.main()
	request.SessionID, request.Resume, request.Model, request.PermissionMode = "", false, main.Model, main.PermissionMode
	request.Clear = true
	return m.open(request)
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
			add(m.look.Bold.Render("total"), (&agents{all: all}).usage())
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
