package app

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/editor"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/link"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/transcript"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
)

// replayTurns is how many turns of a resumed session are printed. The pager has all.
const replayTurns = 10

// An opening is a session as it was found.
type opening struct {
	link    *link.Link
	recent  []*events.Event // of all agents, in order
	skipped int             // turns before those
	status  events.Status
}

func (m *Model) resetSession() {
	m.session = session{
		transcript: transcript.New(m.look), replayed: map[string]bool{},
		statuses: map[string]string{}, panels: map[string]string{},
	}
}

// open moves to another session. If that fails, the present one stays.
func (m *Model) open(request events.OpenRequest) tea.Cmd {
	old := m.link
	m.link = nil
	return func() tea.Msg {
		o, err := m.read(request)
		var closing error
		if err == nil && old != nil {
			closing = old.Close(m.ctx)
		}
		<-m.known
		return step(func() tea.Cmd {
			switch {
			case err != nil && old == nil:
				m.err = err
				return m.quit()
			case err != nil:
				m.link = old
				m.fail(err)
				return nil
			case closing != nil:
				m.fail(closing)
			}
			return m.opened(o, old == nil)
		})
	}
}

func (m *Model) read(request events.OpenRequest) (o opening, err error) {
	if o.link, err = link.Open(m.ctx, m.client, request); err != nil {
		return o, err
	}
	if o.recent, o.skipped, err = o.link.Recent(replayTurns); err != nil {
		return o, err
	}
	o.status, err = m.client.Status(m.ctx)
	return o, err
}

func (m *Model) opened(o opening, first bool) tea.Cmd {
	m.resetSession()
	m.link, m.plugins = o.link, o.status.Plugins
	m.agents.all = []events.Agent{o.link.Main}
	m.print(m.banner())
	if first {
		for _, notice := range o.status.Notices {
			m.print(m.transcript.Marked(m.look.Warn.Render("!"), m.look.Muted, notice))
		}
	}
	m.replay(o)
	m.transcript.Joined = o.link.Main.Running
	return tea.Batch(m.follow(o.link, m.transcript), m.listAgents())
}

func (m *Model) banner() []string {
	l, folder := m.look, m.link.Main.Cwd
	if rest, ok := strings.CutPrefix(folder+"/", m.setup.Project.UserHome+"/"); ok {
		folder = strings.TrimSuffix("~/"+rest, "/")
	}
	return []string{
		"",
		l.Accent.Render("▚▞ ") + l.Bold.Render("verboo") + " " + l.Muted.Render(look.OneLine(m.setup.Version)),
		"   " + l.Muted.Render(look.OneLine(folder)),
	}
}

func (m *Model) replay(o opening) {
	if o.skipped > 0 {
		m.print(m.transcript.Notice(m.look.Muted, prose.Count(o.skipped, "earlier turn")+" (ctrl+o)"))
	}
	for _, e := range o.recent {
		m.replayed[e.ID] = true
		m.draw(e)
	}
}

func (m *Model) draw(e *events.Event) {
	if !isMain(e.AgentID) {
		m.print(m.transcript.Worker(e))
		return
	}
	m.thinking = false
	m.print(m.transcript.Apply(e))
}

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

func isMain(agent string) bool { return agent == "" || agent == events.MainAgent }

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
		if state := events.PluginState(e.Reason); state == events.PluginCrashed || state == events.PluginFailed { // a plugin that died cannot take back what it shows
			delete(m.statuses, e.Plugin)
			delete(m.panels, e.Plugin)
		}
		return m.listPlugins()
	}
	if e.Name == events.TaskStopped {
		m.giveBack(m.transcript.Dequeue(e.Delivers)...)
	}
	m.pager.add(e)
	m.draw(e)
	// A prompt is kept as recorded, so with secrets masked. One that a command made was never typed.
	if e.Name == events.UserPromptSubmit && !m.transcript.Echoed {
		path, kept := m.historyPath(), make(chan error, 1)
		m.keeping.Go(func() { kept <- editor.Keep(path, e.Prompt) })
		return await(m, func() (events.None, error) { return events.None{}, <-kept }, func(events.None) tea.Cmd { return nil })
	}
	return m.track(e)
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
