package app

import (
	"fmt"

	tea "charm.land/bubbletea/v2"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/transcript"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
)

// A pager shows one agent's whole transcript, expanded, on the other screen.
type pager struct {
	agent string
	width int
	// transcript is nil until the journal has been drawn. Events wait in early.
	transcript *transcript.Transcript
	early      []*events.Event
	drawn      map[string]bool
	rows       []string
	back       int // rows between the last in view and the end
}

func (m *Model) openPager(agent string) tea.Cmd {
	k, l := m.link, m.look.Inset(0) // a copy, since it is drawn off the main loop
	if k == nil {
		return nil
	}
	p := &pager{agent: agent, width: l.Width}
	if m.pager != nil {
		p.back = m.pager.back
	}
	m.pager = p
	return func() tea.Msg {
		t, drawn := transcript.New(l), map[string]bool{}
		t.Expanded = true
		var rows []string
		journal, err := k.Journal(agent)
		for _, e := range journal {
			rows, drawn[e.ID] = append(rows, t.Apply(e)...), true
		}
		if err != nil {
			rows = t.Failure(err.Error())
		}
		return step(func() tea.Cmd {
			p.transcript, p.rows, p.drawn = t, rows, drawn
			for _, e := range p.early {
				p.add(e)
			}
			return nil
		})
	}
}

func (m *Model) redrawPager() tea.Cmd {
	if m.pager == nil || m.pager.width == m.look.Width {
		return nil
	}
	return m.openPager(m.pager.agent)
}

// add takes a live event. The view follows the end only if it is there.
func (p *pager) add(e *events.Event) {
	switch {
	case p == nil || e.AgentID != p.agent || p.drawn[e.ID]:
	case p.transcript == nil:
		p.early = append(p.early, e)
	case e.Slot == events.SlotProgress:
		p.transcript.SetProgress(e.ToolUseID, e.Text)
	default:
		rows := p.transcript.Apply(e)
		p.rows = append(p.rows, rows...)
		if p.back > 0 {
			p.back += len(rows)
		}
	}
}

// press reports whether the key closes the pager.
func (p *pager) press(key string, height int) bool {
	page := max(1, height-2)
	switch key {
	case "up", "k":
		p.back++
	case "down", "j":
		p.back--
	case "pgup", "b":
		p.back += page
	case "pgdown", "space":
		p.back -= page
	case "home", "g":
		p.back = len(p.rows)
	case "end", "G":
		p.back = 0
	case "esc", "q", "ctrl+o", "ctrl+c":
		return true
	}
	p.back = max(0, min(p.back, len(p.rows)-height+1))
	return false
}

func (m *Model) pagerFrame() frame {
	l, p, height := m.look, m.pager, max(1, m.height-1)
	rows := p.rows
	if p.back == 0 && p.transcript != nil && len(p.transcript.Calls) > 0 {
		rows = append(rows, "") // beyond the end of p.rows, which has none of these
		for _, call := range p.transcript.Calls {
			rows = append(rows, transcript.CallRow(l, l.Muted.Render("○"), call, ""))
			rows = append(rows, p.transcript.Progress(call, height)...)
		}
	}
	to := min(len(rows), max(height, len(rows)-p.back))
	f := frame{rows: make([]string, height)}
	copy(f.rows, rows[max(0, to-height):to])
	title := l.Accent.Reverse(true).Render(" " + transcript.WorkerName(m.agents.find(p.agent).Scope) + " ")
	if n := len(m.approvals.queue); n > 0 {
		title += " " + l.Warn.Render(prose.Count(n, "question")+" waiting")
	}
	place := l.Muted.Render(fmt.Sprintf(" %d/%d", to, len(rows)))
	f.add(title + place + "   " + keyHints(l, true, "↑↓ pgup pgdn", "scroll", "g G", "top, end", "esc", "back"))
	return f
}
