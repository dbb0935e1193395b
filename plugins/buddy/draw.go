package buddy

import (
	"cmp"
	"fmt"
	"strings"
)

// A mood changes the eyes, and has things to say.
type mood struct {
	eye   string // empty for the companion's own
	lines []string
}

var (
	calm     = mood{}
	called   = mood{"^", []string{"You rang?", "Here! I was only resting my eyes.", "That's me! That's my name!", "I believe in us.", "I was watching the whole time."}}
	worried  = mood{";", []string{"Oof.", "That looked like it hurt.", "I saw nothing.", "Deep breaths."}}
	relieved = mood{"^", []string{"Phew!", "Never doubted it.", "Back on our feet!", "Told you."}}
)

func (c companion) withEyes(picture string, m mood) string {
	return strings.ReplaceAll(picture, "E", cmp.Or(m.eye, c.eye))
}

// status is the companion on one line.
func (c companion) status(m mood, says string) string {
	line := c.withEyes(c.species.face, m) + " " + c.name
	if says != "" {
		line += ": " + says
	}
	return line
}

// beside draws the companion with lines of text to its right.
func (c companion) beside(m mood, text ...string) string {
	picture := []string{"   " + c.hat.picture}
	for _, row := range c.species.rows {
		picture = append(picture, c.withEyes(row, m))
	}
	if c.shiny {
		picture[0] = fmt.Sprintf("*%-9s+", picture[0][1:])
	}
	for i, row := range picture {
		if i < len(text) {
			row = fmt.Sprintf("%-15s%s", row, text[i])
		}
		picture[i] = strings.TrimRight(row, " ")
	}
	return strings.TrimPrefix(strings.Join(picture, "\n"), "\n")
}

func (c companion) speaking(m mood, says string) string {
	return c.beside(m, "", c.name, "“"+says+"”")
}

func (c companion) card() string {
	kind := c.rarity.name
	if c.shiny {
		kind += ", shiny"
	}
	stars := strings.Repeat("◆", c.rarity.stars) + strings.Repeat("◇", len(rarities)-c.rarity.stars)
	card := c.beside(calm, "", c.name+" the "+c.species.name, stars+" "+kind, "wears "+c.hat.name) + "\n\n" + c.species.habit + "\n"
	const width = 20
	for i, value := range c.stats {
		filled := value * width / 100
		card += fmt.Sprintf("\n%-10s %s%s %3d", statNames[i], strings.Repeat("█", filled), strings.Repeat("░", width-filled), value)
	}
	return card
}
