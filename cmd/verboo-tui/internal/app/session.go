package app

import (
	"path/filepath"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/link"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/transcript"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/pathname"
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
		agents:   agents{doing: map[string]string{}, awaiting: map[string]bool{}},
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
	if rest, ok := pathname.Below(m.setup.Project.UserHome, folder); ok {
		folder = filepath.Join("~", rest)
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
