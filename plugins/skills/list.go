package skills

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/plugins/internal/terms"
)

const (
	// The list is in every request, so it takes at most listBytes however many skills there are.
	listBytes                         = 12_000
	leastDescription, mostDescription = 60, 1024
	maxMatches                        = 8
	listHeading                       = "Load a skill's instructions. When a task fits one of these, load it before you start"
)

// A skillList holds the skills that the model may load.
type skillList []*definition

// list gives each description as much room as all can have, or else only names.
func (skills skillList) list() string {
	limit := sort.Search(mostDescription, func(limit int) bool {
		size := 0
		for _, d := range skills {
			size += len("\n- : …") + len(d.name) + min(len(d.description), limit+1)
		}
		return size > listBytes
	})
	if limit >= leastDescription {
		return listHeading + ":" + rows(skills, limit)
	}
	var names strings.Builder
	for _, d := range skills {
		if names.Len()+len(d.name) > listBytes/2 {
			break
		}
		names.WriteString(" " + d.name)
	}
	return fmt.Sprintf("%s. There are %d; give a few words as the skill to search their descriptions. They include:%s", listHeading, len(skills), &names)
}

// nearest describes the skills that match words best, as the end of a sentence.
func (skills skillList) nearest(words string) string {
	query, scores := terms.Parse(words), map[*definition]int{}
	found := slices.DeleteFunc(slices.Clone(skills), func(d *definition) bool {
		scores[d] = query.Score(terms.Fold(d.name)) + query.Score(terms.Fold(d.description))
		return scores[d] == 0
	})
	if len(found) == 0 {
		return ", and none has those words"
	}
	slices.SortStableFunc(found, func(a, b *definition) int { return scores[b] - scores[a] })
	return ". These have its words:" + rows(found[:min(len(found), maxMatches)], mostDescription)
}

func rows(skills []*definition, limit int) string {
	var text strings.Builder
	for _, d := range skills {
		text.WriteString("\n- " + d.name + ": " + clip.Head(d.description, limit))
	}
	return text.String()
}
