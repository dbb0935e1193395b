package app

import (
	"fmt"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/transcript"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
)

// A branch is a worker, with the lines that lead to it.
type branch struct {
	events.Agent
	lead string
}

// tree lists workers below their parents: those of the turn in progress, or all
// of them while the user is choosing.
func (a *agents) tree() []branch {
	main := a.main()
	children := map[string][]events.Agent{}
	for _, agent := range a.all[min(1, len(a.all)):] {
		if a.selected != "" || agent.Running || main.Running && agent.RootTaskID == main.TaskID {
			children[agent.ParentID] = append(children[agent.ParentID], agent)
		}
	}
	var branches []branch
	var walk func(siblings []events.Agent, lead string)
	walk = func(siblings []events.Agent, lead string) {
		for i, agent := range siblings {
			own, below := "├ ", "│ "
			if i == len(siblings)-1 {
				own, below = "╰ ", "  "
			}
			branches = append(branches, branch{agent, lead + own})
			walk(children[agent.AgentID], lead+below)
		}
	}
	walk(slices.Concat(children[events.MainAgent], children[""]), "") // a stand-in for the main agent has no parent
	return branches
}

func (m *Model) chooseWorker() tea.Cmd {
	if len(m.agents.all) < 2 {
		m.hint = "No workers yet"
		return nil
	}
	m.agents.selected = m.agents.all[len(m.agents.all)-1].AgentID
	for _, b := range m.agents.tree() {
		if b.Running {
			m.agents.selected = b.AgentID
			break
		}
	}
	return nil
}

func (m *Model) pressInTree(key string) tea.Cmd {
	tree := m.agents.tree()
	at := slices.IndexFunc(tree, func(b branch) bool { return b.AgentID == m.agents.selected })
	switch {
	case at < 0, key == "esc", key == "ctrl+t", key == "ctrl+c":
		m.agents.selected = ""
	case key == "up":
		m.agents.selected = tree[max(0, at-1)].AgentID
	case key == "down":
		m.agents.selected = tree[min(len(tree)-1, at+1)].AgentID
	case key == "enter":
		return m.openPager(tree[at].AgentID)
	case key == "x":
		return m.stop(tree[at].Ref)
	}
	return nil
}

func (m *Model) stop(agent events.Ref) tea.Cmd {
	return request(m, events.StopAgent, events.StopRequest{Ref: agent, Reason: "stopped by the user", Withdraw: isMain(agent.AgentID)}, nil)
}

// treeRows draws at most height rows: those around the cursor, or else those at work.
func (m *Model) treeRows(height int) []string {
	l, tree := m.look, m.agents.tree()
	if height < 1 {
		return nil
	}
	total := len(tree)
	if total > height {
		if m.agents.selected == "" {
			tree = slices.DeleteFunc(tree, func(b branch) bool { return !b.Running })
		}
		at := slices.IndexFunc(tree, func(b branch) bool { return b.AgentID == m.agents.selected })
		tree = window(tree, at, max(1, height-1))
	}
	var names, figures []string
	nameWidth, figureWidth := 0, 0
	for i, b := range tree {
		name, figure := m.branchCells(b)
		names, figures = append(names, name), append(figures, figure)
		nameWidth, figureWidth = max(nameWidth, l.Cells(names[i])), max(figureWidth, l.Cells(figures[i]))
	}
	nameWidth = min(nameWidth, max(24, l.Width-figureWidth-3))
	var rows []string
	for i, b := range tree {
		row := l.Pad(l.Clip(names[i], nameWidth), nameWidth) + "  " + l.Muted.Render(figures[i])
		if b.Running && l.Width-l.Cells(row) > 16 {
			row += "  " + l.Muted.Render(m.agents.doing[b.AgentID])
		}
		rows = append(rows, row)
	}
	if left := total - len(tree); left > 0 && len(rows) < height {
		rows = append(rows, look.Margin+l.Muted.Render(fmt.Sprintf("… %d more", left)))
	}
	return rows
}

func (m *Model) branchCells(b branch) (name, figures string) {
	l := m.look
	mark, state, took := m.spinner(), "running", time.Since(b.Started)
	switch {
	case m.approvals.waits(b.AgentID):
		mark, state = l.Warn.Render("?"), "asking"
	case !b.Running && b.Result != nil:
		mark, state, took = transcript.OutcomeMark(l, b.Result.Outcome), string(b.Result.Outcome), b.Result.Time.Sub(b.Started)
		if b.Result.Outcome == events.Success {
			state = "done"
		}
	case !b.Running:
		mark, state, took = l.Muted.Render("·"), "idle", 0
	}
	cursor, title := look.Margin, l.Bold
	if b.AgentID == m.agents.selected {
		cursor, title = l.Accent.Render("❯ "), l.Accent.Bold(true)
	}
	name = cursor + l.Faint.Render(b.lead) + mark + " " + title.Render(transcript.WorkerName(b.Scope)) + " " + look.OneLine(b.Subject)
	figures = fmt.Sprintf("%7s %6s %6s", look.Elapsed(took), prose.Tokens(b.Usage.Tokens()), look.Dollars(b.Usage.CostUSD))
	if l.Width < 70 { // the mark tells the state too
		return name, figures
	}
	return name, fmt.Sprintf("%-9s %s", state, figures)
}

// window returns at most size items, among them the one at an index.
func window[T any](items []T, at, size int) []T {
	from := max(0, min(at-size/2, len(items)-size))
	return items[from:min(len(items), from+size)]
}
