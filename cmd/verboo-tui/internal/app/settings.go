package app

import (
	"cmp"
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
)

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
			m.wantedModel = ""
			if err != nil {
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

// cycleMode reaches the mode that asks for nothing only if the session began in it.
func (m *Model) cycleMode() tea.Cmd {
	if m.link == nil {
		return nil
	}
	modes := []events.PermissionMode{events.ModeDefault, events.ModeAcceptEdits, events.ModePlan}
	if m.link.Main.PermissionMode == events.ModeBypass {
		modes = append(modes, events.ModeBypass)
	}
	main := &m.agents.all[0]
	main.PermissionMode = modes[(slices.Index(modes, cmp.Or(main.PermissionMode, events.ModeDefault))+1)%len(modes)]
	return m.sendMode(main.PermissionMode)
}

// sendMode tells the kernel the mode that the user wants, one request at a
// time, so that quick presses cannot overtake each other.
func (m *Model) sendMode(want events.PermissionMode) tea.Cmd {
	busy := m.wantedMode != ""
	m.wantedMode = want
	if busy {
		return nil
	}
	set := events.SetRequest{Ref: m.link.Main.Ref, PermissionMode: want}
	return func() tea.Msg {
		_, err := m.client.Set(m.ctx, set)
		return step(func() tea.Cmd {
			latest := m.wantedMode
			m.wantedMode = ""
			if err != nil {
				m.fail(err)
			} else if latest != want && latest != "" && m.link != nil {
				return m.sendMode(latest)
			}
			return m.listAgents()
		})
	}
}
