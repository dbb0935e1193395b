package app

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/verboo-kernel/verboo/cmd/internal/dialog"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
	"github.com/verboo-kernel/verboo/events"
)

// A Dialog is a program that asks one question, with no session.
type Dialog struct {
	// Answer is empty if the user left.
	Answer string

	*screen
	asked  dialog.Dialog
	picker *picker // nil for yes or no
	card   card
	keyRest
	done bool
}

// NewDialog returns the program for a dialog.
func NewDialog(asked dialog.Dialog) *Dialog {
	d := &Dialog{screen: newScreen(), asked: asked}
	if len(asked.Choices) == 0 && asked.Placeholder == "" {
		d.card = card{question: events.Question{Title: asked.Title}, text: asked.Text}
		return d
	}
	d.picker = &picker{title: asked.Title, placeholder: asked.Placeholder, free: len(asked.Choices) == 0}
	for _, c := range asked.Choices {
		d.picker.all = append(d.picker.all, item{c.Label, c.Detail, c.Label})
	}
	d.picker.choose = func(value string) tea.Cmd { d.Answer = value; return nil }
	d.picker.filter()
	return d
}

// Init asks the terminal for its colours.
func (d *Dialog) Init() tea.Cmd { return tea.Batch(d.init(), d.restart()) }

// Update handles one message.
func (d *Dialog) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case step:
		cmd = msg()
	case tea.PasteMsg:
		if d.picker != nil {
			d.picker.query.Insert(strings.TrimSpace(msg.Content))
			d.picker.filter()
		}
	case tea.KeyPressMsg:
		if !d.done {
			cmd = d.press(msg)
		}
	default:
		d.update(msg)
	}
	return d, tea.Batch(cmd, d.flush(d.done))
}

func (d *Dialog) press(key tea.KeyPressMsg) tea.Cmd {
	switch name := key.String(); {
	case d.picker != nil:
		_, d.done = d.picker.press(key)
	case name == "ctrl+c":
		d.done = true
	case name == "y" && d.rested:
		d.Answer, d.done = dialog.Yes, true
	case name == "n" && d.rested, name == "esc":
		d.Answer, d.done = dialog.No, true
	case key.Text == "":
		d.card.scroll(name)
	default:
		return d.restart()
	}
	return nil
}

// View draws the question.
func (d *Dialog) View() tea.View {
	if d.done || d.height == 0 {
		return tea.View{}
	}
	f := frame{rows: []string{""}}
	if d.picker == nil {
		f.join(d.card.frame(d.look, 1, frame{rows: d.card.choices(d.look.Inset(2), d.rested, "no")}, d.height-2))
		return d.view(f)
	}
	if text := d.look.Note(look.Margin, d.look.Muted, d.asked.Text); len(text) > 0 {
		f.add(append(text, "")...)
	}
	f.join(d.picker.frame(d.look, d.height-len(f.rows)-1))
	return d.view(f)
}
