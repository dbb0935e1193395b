package app

import (
	"cmp"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/transcript"
	"github.com/verboo-kernel/verboo/events"
)

// longTurn is how long a turn takes before its end is worth the bell.
const longTurn = 20 * time.Second

// agents mirrors the kernel's task tree.
type agents struct {
	all   []events.Agent    // oldest first, so the main one leads
	doing map[string]string // each worker's latest call
	// One list is read at a time. If events arrive meanwhile, it is read again.
	listing, stale bool
	awaiting       map[string]bool // the agents for which awaitSettling waits
	// selected is the worker under the cursor, while the tree has the keys.
	selected string
}

func (a *agents) main() events.Agent {
	if len(a.all) == 0 {
		return events.Agent{}
	}
	return a.all[0]
}

func (a *agents) find(id string) events.Agent {
	if i := slices.IndexFunc(a.all, func(agent events.Agent) bool { return agent.AgentID == id }); i >= 0 {
		return a.all[i]
	}
	return events.Agent{}
}

func (a *agents) running() bool {
	return slices.ContainsFunc(a.all, func(agent events.Agent) bool { return agent.Running })
}

// inTree reports whether a call only waits for a worker, whose row says more.
func (a *agents) inTree(call *events.Event) bool {
	subject := transcript.Subject(call.Cwd, call.ToolInput)
	return slices.ContainsFunc(a.all, func(agent events.Agent) bool {
		return agent.Running && agent.ParentID == call.AgentID && look.OneLine(agent.Subject) == subject
	})
}

func totalUsage(all []events.Agent) (sum events.Usage) {
	for _, agent := range all {
		sum = sum.Plus(agent.Usage)
	}
	return sum
}

// track keeps the tree up to date with an event.
func (m *Model) track(e *events.Event) tea.Cmd {
	switch e.Name {
	case events.PreToolUse:
		m.agents.doing[e.AgentID] = look.OneLine(e.ToolName) + " " + transcript.Subject(e.Cwd, e.ToolInput)
		return nil
	case events.TaskStarted:
		delete(m.agents.doing, e.AgentID)
		if isMain(e.AgentID) { // at once, so that esc need not wait for the list
			m.agents.all[0].Running, m.agents.all[0].Started = true, e.Time
		}
	case events.AgentSpawned, events.TaskCompleted, events.ModelReplied, events.HistoryRewritten, events.ModeChanged, events.SettingChanged:
	default:
		return nil
	}
	return m.listAgents()
}

func (m *Model) listAgents() tea.Cmd {
	k := m.link
	m.agents.stale = true
	if m.agents.listing || k == nil {
		return nil
	}
	m.agents.listing, m.agents.stale = true, false
	return func() tea.Msg {
		all, err := m.client.List(m.ctx, k.Main.Ref)
		return step(func() tea.Cmd {
			m.agents.listing = false
			if m.link != k || err != nil || len(all) == 0 { // the session has closed
				return nil
			}
			return m.listed(all)
		})
	}
}

func (m *Model) listed(all []events.Agent) tea.Cmd {
	var cmds []tea.Cmd
	before := m.agents.main()
	all[0].PermissionMode = cmp.Or(m.wantedMode, all[0].PermissionMode)
	m.agents.all = all
	if m.agents.stale {
		cmds = append(cmds, m.listAgents())
	} else if before.Running && !all[0].Running && (m.blurred || time.Since(before.Started) > longTurn) {
		cmds = append(cmds, m.alert("Finished: "+look.OneLine(before.Subject)))
	}
	for _, agent := range all {
		if agent.Running && !m.agents.awaiting[agent.AgentID] {
			cmds = append(cmds, m.awaitSettling(agent.Ref))
		}
	}
	return tea.Batch(cmds...)
}

// awaitSettling reads the list again when a task settles, which no event tells.
func (m *Model) awaitSettling(agent events.Ref) tea.Cmd {
	awaiting := m.agents.awaiting
	awaiting[agent.AgentID] = true
	return func() tea.Msg {
		if _, err := m.client.Wait(m.ctx, events.WaitRequest{Ref: agent}); err != nil {
			return nil // the session has closed
		}
		return step(func() tea.Cmd {
			delete(awaiting, agent.AgentID)
			return m.listAgents()
		})
	}
}

func isMain(agent string) bool { return agent == "" || agent == events.MainAgent }
