package buddy

import (
	"crypto/sha256"
	_ "embed"
	"encoding/binary"
	"strings"
	"sync"
)

//go:embed species.txt
var speciesFile string

type species struct {
	name, face, habit string
	rows              []string
}

var allSpecies = sync.OnceValue(func() (all []species) {
	for _, block := range strings.Split(strings.TrimSpace(speciesFile), "\n\n")[1:] {
		lines := strings.Split(block, "\n")
		head := strings.Split(lines[0], " | ")
		all = append(all, species{head[0], head[1], head[2], lines[1:]})
	}
	return all
})

// A rarity has a chance in percent, and stats from floor up to floor+statRange.
type rarity struct {
	name                 string
	chance, stars, floor int
}

type hat struct{ name, picture string }

const (
	statRange = 32
	shinyOdds = 100 // one in so many
)

// The order and length of these lists decide who gets which companion, as does
// species.txt: a change gives everybody another.
var (
	rarities = []rarity{{"common", 55, 1, 8}, {"uncommon", 27, 2, 23}, {"rare", 12, 3, 38}, {"epic", 5, 4, 53}, {"legendary", 1, 5, 68}}
	eyes     = []string{"o", "•", "°", "ò", "¬", "O"}
	hats     = []hat{
		{"no hat", ""}, {"a top hat", "_[_]_"}, {"a crown", "\\vVv/"}, {"a paper boat", "\\_A_/"},
		{"a bobble hat", ".-*-."}, {"a propeller", "--+--"}, {"a bow", " >o< "}, {"a traffic cone", "_/=\\_"},
	}
	statNames = [...]string{"Curiosity", "Grit", "Mischief", "Tidiness", "Luck"}
	// No start and end may make a word that comes up in a prompt by chance.
	nameStarts = []string{"Bix", "Dob", "Fen", "Gil", "Jun", "Kip", "Lum", "Mop", "Nim", "Orz", "Pim", "Quil", "Rus", "Tib", "Wob", "Zuz"}
	nameEnds   = []string{"aboo", "bert", "ette", "ikin", "ino", "kit", "let", "nik", "olo", "ster", "sy", "wick"}
)

// A companion follows from a user's id alone, so nothing of it is stored.
type companion struct {
	name    string
	species species
	eye     string
	hat     hat
	rarity  rarity
	shiny   bool
	stats   [len(statNames)]int
}

// An identity is a user's id. Each trait is drawn from it apart from the others.
type identity string

func (id identity) roll(trait string, sides int) int {
	sum := sha256.Sum256([]byte(trait + "\x00" + string(id)))
	return int(binary.BigEndian.Uint64(sum[:]) % uint64(sides))
}

func pick[T any](id identity, trait string, from []T) T { return from[id.roll(trait, len(from))] }

func companionOf(id identity) companion {
	c := companion{
		name:    pick(id, "name", nameStarts) + pick(id, "name's end", nameEnds),
		species: pick(id, "species", allSpecies()),
		eye:     pick(id, "eyes", eyes),
		hat:     pick(id, "hat", hats),
		shiny:   id.roll("shiny", shinyOdds) == 0,
	}
	percentile := id.roll("rarity", 100)
	for _, c.rarity = range rarities {
		if percentile -= c.rarity.chance; percentile < 0 {
			break
		}
	}
	for i, stat := range statNames {
		c.stats[i] = c.rarity.floor + id.roll(stat, statRange+1)
	}
	return c
}
