package app

import (
	"strings"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
)

// colourWait bounds the wait for a terminal that answers no question.
const colourWait = 250 * time.Millisecond

// A screen knows the terminal, and prints to its scrollback in order.
type screen struct {
	look    *look.Look
	height  int
	profile colorprofile.Profile
	// known is closed once the background is known, or never will be. Rows in the
	// scrollback cannot be recoloured, so they wait for it.
	known    chan struct{}
	setKnown func()

	unprinted []string
	printing  bool
}

func newScreen() *screen {
	s := &screen{look: look.New(), known: make(chan struct{})}
	s.setKnown = sync.OnceFunc(func() { close(s.known) })
	return s
}

// init asks for the background, and then for something that every terminal
// answers, so that silence on the first costs no wait.
func (s *screen) init() tea.Cmd {
	time.AfterFunc(colourWait, s.setKnown)
	return tea.Sequence(tea.RequestBackgroundColor, tea.Raw(ansi.RequestPrimaryDeviceAttributes))
}

func (s *screen) update(msg tea.Msg) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		s.look.Width, s.height = msg.Width, msg.Height
	case tea.ColorProfileMsg:
		s.profile, s.look.Tints = msg.Profile, msg.Profile == colorprofile.TrueColor
	case tea.BackgroundColorMsg:
		s.look.SetDark(msg.IsDark())
	case uv.PrimaryDeviceAttributesEvent:
		s.setKnown()
	case tea.ModeReportMsg: // Bubble Tea turns the mode on wherever it can
		if msg.Mode == ansi.ModeUnicodeCore && (msg.Value.IsSet() || msg.Value == ansi.ModeReset) {
			s.look.Method = ansi.GraphemeWidth
		}
	}
}

func (s *screen) print(rows []string) { s.unprinted = append(s.unprinted, rows...) }

// flush prints what waits, one batch at a time since commands run in any order.
// With last, it quits once all is out.
func (s *screen) flush(last bool) tea.Cmd {
	switch {
	case s.printing:
		return nil
	case len(s.unprinted) == 0 && last:
		return tea.Quit
	case len(s.unprinted) == 0:
		return nil
	}
	var text strings.Builder
	reduced := colorprofile.Writer{Forward: &text, Profile: s.profile}
	for i, row := range s.unprinted {
		if i > 0 {
			text.WriteByte('\n')
		}
		_, _ = reduced.WriteString(s.look.Fit(row)) // a builder cannot fail
	}
	s.unprinted, s.printing = nil, true
	printed := step(func() tea.Cmd { s.printing = false; return nil })
	return tea.Sequence(tea.Println(text.String()+ansi.ResetStyle), func() tea.Msg { return printed })
}

// A frame is rows to draw, and the caret among them, if there is one.
type frame struct {
	rows  []string
	caret *tea.Position
}

func (f *frame) add(rows ...string) { f.rows = append(f.rows, rows...) }

// join puts another frame below this one.
func (f *frame) join(below frame) {
	if below.caret != nil {
		f.caret = &tea.Position{X: below.caret.X, Y: below.caret.Y + len(f.rows)}
	}
	f.add(below.rows...)
}

// view clips a frame to the terminal. The real cursor marks the caret, since an
// input method composes there.
func (s *screen) view(f frame) tea.View {
	cut := max(0, len(f.rows)-s.height)
	rows := make([]string, 0, len(f.rows))
	for _, row := range f.rows[cut:] {
		rows = append(rows, s.look.Fit(row))
	}
	v := tea.NewView(strings.Join(rows, "\n"))
	if s.printing && len(rows) > 0 {
		// Printing moves the cursor, and Bubble Tea puts it back only for a view that differs.
		v.Content += ansi.ResetStyle
	}
	if f.caret != nil && len(rows) > 0 {
		v.Cursor = tea.NewCursor(min(f.caret.X, s.look.Width-1), max(0, f.caret.Y-cut))
	}
	return v
}
