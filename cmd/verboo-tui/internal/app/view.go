package app

import (
	"maps"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/editor"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/transcript"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/prose"
)

const spinnerFrames = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"

// View draws what can still change. Nothing above the caret spans the terminal,
// since a row that a narrower window rewraps would be left behind.
func (m *Model) View() tea.View {
	var v tea.View
	switch {
	case m.done || m.height == 0:
	case m.pager != nil && !m.printing:
		v = m.view(m.pagerFrame())
		v.AltScreen = true
	default:
		v = m.view(m.frame())
	}
	v.ReportFocus = true
	v.WindowTitle = strings.TrimSuffix("verboo: "+m.look.Clip(look.OneLine(m.agents.main().Subject), 40), ": ")
	return v
}

// frame shares the height out from the bottom up: what is typed matters most.
func (m *Model) frame() frame {
	room := max(1, m.height-1)
	bottom := m.inputFrame(room)
	room -= len(bottom.rows) + 1
	take := func(rows []string, most int) []string {
		if most = min(most, room-1); most < 1 || len(rows) == 0 {
			return nil
		}
		rows = append([]string{""}, rows[:min(most, len(rows))]...)
		room -= len(rows)
		return rows
	}
	var question frame
	if len(m.approvals.queue) > 0 && m.picker == nil && m.agents.selected == "" {
		question.add("")
		question.join(m.questionFrame(room - 1))
		room -= len(question.rows)
	}
	work := take(m.workRows(room-1), room)
	preview := m.transcript.Preview()
	preview = preview[max(0, len(preview)-max(0, room)):]
	room -= len(preview)
	queued := take(m.queuedRows(), 4)
	panels := take(m.panelRows(min(room-1, m.height/3)), room)

	f := frame{rows: slices.Concat(preview, work, queued, panels)}
	f.join(question)
	f.add("")
	if m.editorResting() {
		bottom.caret = nil
	}
	f.join(bottom)
	return f
}

// editorResting reports whether a question or the tree has the keys.
func (m *Model) editorResting() bool {
	return m.picker == nil && (m.answerable() || m.approvals.refusing || m.agents.selected != "")
}

func (m *Model) inputFrame(room int) frame {
	l := m.look
	if m.picker != nil {
		return m.picker.frame(l, room-1)
	}
	bar, placeholder := l.Accent, "Ask anything. / for commands, @ for files"
	switch {
	case m.editorResting():
		bar, placeholder = l.Faint, ""
	case m.busy():
		placeholder = "Type to steer"
	}
	f := field(l, &m.editor, bar.Render("┃")+" ", placeholder, max(1, min(12, room/3)))
	if hint := m.argumentHint(); hint != "" {
		f.rows[0] += l.Muted.Render(hint)
	}
	if m.completion.open() {
		f.add(m.completion.rows(l, max(1, min(menuHeight, room-len(f.rows)-1)))...)
		return f
	}
	if room > 8 {
		f.add(l.Faint.Render("┖" + strings.Repeat("─", max(0, l.Width-2))))
	}
	f.add(m.statusRows()...)
	return f
}

// field draws an editor, with a mark before each row.
func field(l *look.Look, e *editor.Editor, mark, placeholder string, height int) frame {
	if l.Width < l.Cells(mark)+3 {
		mark = ""
	}
	v := e.View(l.Inset(l.Cells(mark)), height)
	if e.Text() == "" {
		v.Rows[0] = l.Muted.Render(placeholder)
	}
	f := frame{look.Prefix(mark, v.Rows), &tea.Position{X: l.Cells(mark) + v.X, Y: v.Y}}
	if v.Hidden > 0 && height > 1 {
		f.add(mark + l.Muted.Render("… "+prose.Count(v.Hidden, "more row")))
	}
	return f
}

func (m *Model) spinner() string {
	frames := []rune(spinnerFrames)
	return m.look.Accent.Render(string(frames[time.Now().UnixMilli()/framePause.Milliseconds()%int64(len(frames))]))
}

// workRows shows the calls in progress, the turn's clock and the workers.
func (m *Model) workRows(height int) []string {
	l := m.look
	var rows []string
	if len(m.approvals.queue) == 0 {
		calls := slices.DeleteFunc(slices.Clone(m.transcript.Calls), m.agents.inTree)
		calls = calls[:max(0, min(len(calls), 4, height-1))]
		for _, call := range calls {
			rows = append(rows, transcript.CallRow(l, l.Muted.Render("○"), call, ""))
			rows = append(rows, m.transcript.Progress(call, (height-1)/len(calls)-1)...)
		}
		if m.busy() {
			rows = append(rows, m.activityRow())
		}
	}
	return append(rows, m.treeRows(min(height-len(rows), max(3, m.height/2)))...)
}

// activityRow says what goes on, since when, and how to stop it.
func (m *Model) activityRow() string {
	main := m.agents.main()
	doing, hint := "Working", "esc to stop"
	if main.Running {
		hint = look.Elapsed(time.Since(main.Started)) + " · " + hint
	}
	switch {
	case main.Running && m.thinking:
		doing = "Thinking"
	case !main.Running && isCommand(m.sending):
		doing = look.OneLine(m.sending)
	}
	if len(m.agents.tree()) > 0 {
		hint += " · ctrl+t for workers"
	}
	return m.spinner() + " " + m.look.Accent.Render(doing) + "  " + m.look.Muted.Render(hint)
}

func (m *Model) queuedRows() []string {
	var texts []string
	for _, e := range m.transcript.Queued {
		texts = append(texts, e.Prompt)
	}
	var rows []string
	for _, text := range append(texts, m.unsent...) {
		rows = append(rows, m.look.Muted.Render("↳ queued: "+look.OneLine(clip.Head(text, 400))))
	}
	return rows
}

// panelRows puts the plugins' panels side by side, or one below another if they must.
func (m *Model) panelRows(height int) []string {
	l := m.look
	var blocks []string
	for _, plugin := range slices.Backward(slices.Sorted(maps.Keys(m.panels))) {
		lines := look.Lines(m.panels[plugin])
		if left := len(lines) - height + 1; left > 1 && height > 0 {
			lines = append(lines[:height-1], "… "+prose.Count(left, "more line"))
		}
		for i, line := range lines {
			lines[i] = look.Margin + panelLine(l, line) + look.Margin
		}
		if len(lines) > 0 {
			blocks = append(blocks, strings.Join(lines, "\n"))
		}
	}
	all := lipgloss.JoinHorizontal(lipgloss.Bottom, blocks...)
	if lipgloss.Width(all) > l.Width {
		all = strings.Join(blocks, "\n")
	}
	var rows []string
	for row := range strings.Lines(all) {
		rows = append(rows, strings.TrimRight(row, " \n"))
	}
	return rows[:max(0, min(height, len(rows)))]
}

// panelLine draws the boxes of a checklist as marks.
func panelLine(l *look.Look, line string) string {
	switch box, text := line[:min(4, len(line))], line[min(4, len(line)):]; box {
	case "[x] ":
		return l.Good.Render("✓ ") + l.Muted.Render(text)
	case "[>] ":
		return l.Accent.Render("● ") + text
	case "[ ] ":
		return l.Muted.Render("○ " + text)
	}
	return line
}
