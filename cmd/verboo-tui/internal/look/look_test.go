package look

import (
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
