// Package terms matches the words of a query against text, whatever their case
// and accents.
package terms

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/verboo-kernel/verboo/internal/clip"
)

// Fold returns text in lower case and without accents.
func Fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	return strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf && unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(text))
}

// A Query is the distinct, folded words of a search.
type Query []string

// Parse splits text at whatever is no letter or digit.
func Parse(text string) Query {
	words := strings.FieldsFunc(Fold(text), separates)
	slices.Sort(words)
	return slices.Compact(words)
}

// Score is the length of the query's words that folded text holds, so that
// short, common words count for little. One that is not just a part of a longer
// word counts double.
func (q Query) Score(folded string) (score int) {
	for _, word := range q {
		score += len(word) * weight(folded, word)
	}
	return score
}

func weight(text, word string) (weight int) {
	for start := 0; ; {
		i := strings.Index(text[start:], word)
		if i < 0 {
			return weight
		}
		before, _ := utf8.DecodeLastRuneInString(text[:start+i])
		start += i + len(word)
		if after, _ := utf8.DecodeRuneInString(text[start:]); separates(before) && separates(after) {
			return 2
		}
		weight = 1
	}
}

func separates(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r)
}

// Excerpt returns about limit bytes of text, on one line, from where it matches best.
func (q Query) Excerpt(text string, limit int) string {
	words := strings.Fields(text)
	var best, bestScore int
	for start := 0; start < len(words); {
		end := fitting(words, start, limit/2)
		if score := q.Score(Fold(strings.Join(words[start:end], " "))); score > bestScore {
			best, bestScore = start, score
		}
		start = end
	}
	start := best
	for lead := limit / 4; start > 0 && len(words[start-1]) < lead; start-- {
		lead -= len(words[start-1]) + 1
	}
	end := fitting(words, start, limit)
	excerpt := strings.Join(words[start:end], " ")
	if end < len(words) || len(excerpt) > limit {
		excerpt = clip.Cut(excerpt, limit) + "…"
	}
	if start > 0 {
		excerpt = "…" + excerpt
	}
	return excerpt
}

// fitting returns the end of the words from start on that just fill limit bytes.
func fitting(words []string, start, limit int) (end int) {
	for end = start; end < len(words) && limit >= 0; end++ {
		limit -= len(words[end]) + 1
	}
	return end
}
