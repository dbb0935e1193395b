package app

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
	"github.com/verboo-kernel/verboo/events"
)

const (
	// wideTerminal is the width from which the model is named with its provider.
	wideTerminal = 120
	// nearlyFull is the percentage from which the context is drawn as a warning.
	nearlyFull = 80
)

// statusRows has the modes, model, context and cost. What plugins show joins
// them if there is room, and otherwise takes a second row.
func (m *Model) statusRows() []string {
	l, main := m.look, m.agents.main()
	switch {
	case m.hint != "":
		return []string{look.Margin + l.Warn.Render(m.hint)}
	case m.agents.selected != "":
		return []string{look.Margin + keyHints(l, true, "↑↓", "choose", "enter", "open", "x", "stop", "esc", "back")}
	case main.SessionID == "":
		return []string{""}
	case main.Model == "":
		return []string{look.Margin + l.Warn.Render("No model is set up: choose one with /model")}
	}
	dot := l.Faint.Render(" · ")
	modes := look.Margin + modeLabel(l, main.PermissionMode)
	for _, mode := range main.Modes {
		if mode != string(main.PermissionMode) {
			modes += dot + l.Accent.Render(look.OneLine(mode))
		}
	}
	var shown []string
	for _, plugin := range slices.Sorted(maps.Keys(m.statuses)) {
		if text := m.statuses[plugin]; text != "" {
			shown = append(shown, text)
		}
	}
	figures := m.figures()
	if row, fits := spread(l, strings.Join(append([]string{modes}, shown...), dot), figures[:1]); fits {
		return []string{row}
	}
	row, _ := spread(l, modes, figures)
	if len(shown) == 0 {
		return []string{row}
	}
	return []string{row, look.Margin + strings.Join(shown, dot)}
}

// figures returns the model, context and cost, and then ever shorter forms of that.
func (m *Model) figures() []string {
	l, main := m.look, m.agents.main()
	used, ink := 0, l.Muted
	if main.ContextWindow > 0 {
		used = 100 * main.ContextTokens / main.ContextWindow
	}
	if used >= nearlyFull {
		ink = l.Warn
	}
	model := look.OneLine(main.Model)
	if l.Width < wideTerminal {
		model = path.Base(model)
	}
	dot := l.Faint.Render(" · ")
	context, cost := ink.Render(fmt.Sprintf("%d%% context", used)), l.Muted.Render(look.Dollars(totalUsage(m.agents.all).CostUSD))
	return []string{l.Muted.Render(model) + dot + context + dot + cost, context + dot + cost, cost}
}

// spread ends a row with the first of the endings that fits.
func spread(l *look.Look, start string, endings []string) (row string, fits bool) {
	for _, end := range endings {
		if spare := l.Width - 1 - l.Cells(start) - l.Cells(end); spare >= 2 {
			return start + strings.Repeat(" ", spare) + end, true
		}
	}
	return start, false
}

func modeLabel(l *look.Look, mode events.PermissionMode) string {
	switch mode {
	case events.ModeAcceptEdits:
		return l.Good.Render("accept edits")
	case events.ModePlan:
		return l.Code.Render("plan mode")
	case events.ModeBypass:
		return l.Bad.Render("bypass permissions")
	}
	return l.Muted.Render("default mode")
}
