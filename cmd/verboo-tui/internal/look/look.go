// Package look holds the terminal's colours, and measures text in its cells.
package look

import (
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
)

// Margin starts every row that has no mark in its first cell.
const Margin = "  "

// A Palette gives each colour a job. Body text has none: it keeps the terminal's own.
type Palette struct {
	Accent, Muted, Faint, Good, Warn, Bad, Code string
	// These lie behind the text of a diff.
	Added, AddedWords, Removed, RemovedWords string
}

var (
	dark = Palette{
		Accent: "#A995FF", Muted: "#94969E", Faint: "#565B69", Good: "#6FD39A", Warn: "#EDBE6B",
		Bad: "#FF7D85", Code: "#74C9E8",
		Added: "#15382A", AddedWords: "#1F6444", Removed: "#462128", RemovedWords: "#7A2E39",
	}
	light = Palette{
		Accent: "#6240D8", Muted: "#686A70", Faint: "#AEB3BE", Good: "#17794A", Warn: "#955F00",
		Bad: "#C81E28", Code: "#086C94",
		Added: "#DBF5E3", AddedWords: "#A6E6BA", Removed: "#FDE2E4", RemovedWords: "#F9B5BA",
	}
)

// A Look is what drawing needs to know of the terminal. Its styles are in true
// colour, and are reduced to what the terminal has as they are written.
type Look struct {
	Width int
	// Method is how the terminal counts the cells of joined emoji.
	Method  ansi.Method
	Palette Palette
	// Tints is set if the terminal has colours pale enough to lie behind text.
	Tints bool

	Accent, Muted, Faint, Good, Warn, Bad, Code, Bold lipgloss.Style
}

// New returns the look of a dark terminal of 80 columns.
func New() *Look {
	l := &Look{Width: 80, Bold: lipgloss.NewStyle().Bold(true)}
	l.SetDark(true)
	return l
}

// SetDark chooses the palette for a dark or a light background.
func (l *Look) SetDark(isDark bool) {
	p := light
	if isDark {
		p = dark
	}
	l.Palette = p
	l.Accent, l.Muted, l.Faint, l.Code = ink(p.Accent), ink(p.Muted), ink(p.Faint), ink(p.Code)
	l.Good, l.Warn, l.Bad = ink(p.Good), ink(p.Warn), ink(p.Bad)
}

func ink(hex string) lipgloss.Style { return lipgloss.NewStyle().Foreground(lipgloss.Color(hex)) }

// Inset returns a copy that is narrower by so many cells.
func (l *Look) Inset(cells int) *Look {
	narrow := *l
	narrow.Width = max(1, l.Width-cells)
	return &narrow
}
