package buddy

import (
	"math"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestOdds(t *testing.T) {
	t.Parallel()
	const ids = 100_000
	counts, statSums := map[string]int{}, map[string]int{}
	for i := range ids {
		c := companionOf(identity("user-" + strconv.Itoa(i)))
		for _, trait := range []string{c.rarity.name, c.species.name, c.hat.name, c.eye, "shiny " + strconv.FormatBool(c.shiny)} {
			counts[trait]++
		}
		for _, stat := range c.stats {
			statSums[c.rarity.name] += stat
			if stat < 1 || stat > 100 {
				t.Fatalf("%s has a stat of %d", c.name, stat)
			}
		}
	}
	odds := map[string]float64{"common": .55, "uncommon": .27, "rare": .12, "epic": .05, "legendary": .01, "shiny true": .01}
	for _, s := range allSpecies() {
		odds[s.name] = 1. / 12
	}
	for _, h := range hats {
		odds[h.name] = 1. / 8
	}
	for _, eye := range eyes {
		odds[eye] = 1. / 6
	}
	for trait, p := range odds {
		if deviation := math.Sqrt(ids * p * (1 - p)); math.Abs(float64(counts[trait])-ids*p) > 4*deviation {
			t.Errorf("%s: %d of %d, want about %.0f", trait, counts[trait], ids, ids*p)
		}
	}
	below := 0
	for _, r := range rarities {
		mean := statSums[r.name] / counts[r.name] / len(statNames)
		if mean < below+10 {
			t.Errorf("the mean stat of %s is %d, and that of the rarity below %d", r.name, mean, below)
		}
		below = mean
	}
}

func TestEverySpeciesFitsItsFrame(t *testing.T) {
	for _, s := range allSpecies() {
		c := companion{name: "Pimsy", species: s, eye: "•", hat: hats[1], rarity: rarities[0], shiny: true}
		picture := c.beside(calm)
		t.Log("\n" + picture + "   " + c.status(calm, ""))
		if len(s.rows) != 3 || strings.Count(picture, "•") != 2 || strings.Count(c.status(calm, ""), "•") != 2 {
			t.Errorf("the %s needs three rows and two eyes", s.name)
		}
		for row := range strings.SplitSeq(picture, "\n") {
			if utf8.RuneCountInString(row) > 13 {
				t.Errorf("the %s is too wide: %q", s.name, row)
			}
		}
	}
}

func TestMentions(t *testing.T) {
	for text, want := range map[string]bool{"hi pimsy!": true, "@Pimsy's turn": true, "PIMSY": true, "pimsyish": false, "": false} {
		if mentions(text, "Pimsy") != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}
