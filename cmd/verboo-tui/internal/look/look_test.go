package look

import (
	"strings"
	"testing"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"
)

// Under tmux and in Apple's Terminal there are 256 colours, and the nearest may be a grey.
func TestGoodAndBadKeepTheirHueInFewerColours(t *testing.T) {
	for _, p := range []Palette{dark, light} {
		for _, profile := range []colorprofile.Profile{colorprofile.ANSI256, colorprofile.ANSI} {
			if r, g, b, _ := profile.Convert(lipgloss.Color(p.Bad)).RGBA(); r <= max(g, b) {
				t.Errorf("%s is not red in %v", p.Bad, profile)
			}
			if r, g, _, _ := profile.Convert(lipgloss.Color(p.Good)).RGBA(); g <= r {
				t.Errorf("%s is not green in %v", p.Good, profile)
			}
		}
	}
}

func TestWrappingKeepsCharactersWhole(t *testing.T) {
	text, l := strings.Repeat("漢字🙂e\u0301👍a\u0300\u0323", 9), New()
	for l.Width = 2; l.Width <= 120; l.Width++ {
		for _, rows := range [][]string{l.Wrap("", "", text), l.Break("", "", text)} {
			for _, row := range rows {
				if row == "" || l.Cells(row) > l.Width || strings.TrimLeft(row, "\u0300\u0301\u0323") != row {
					t.Fatalf("at width %d, a row is %q", l.Width, row)
				}
			}
			if got := strings.Join(rows, ""); got != text {
				t.Fatalf("at width %d, the text is %q", l.Width, got)
			}
		}
	}
}
