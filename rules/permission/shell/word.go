package shell

import (
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"
)

// maxBraceWords bounds what one word such as {1..9999} is expanded to.
const maxBraceWords = 64

// pipe stands for the path that the shell gives a process substitution.
const pipe = "/dev/stdin"

// A Word is one argument.
type Word struct {
	// Text has no quotes. A leading "~" is the home folder.
	Text string
	// Glob is Text as a pattern, if the shell matches it against files.
	Glob string

	typed  string
	splits bool // its unknown part may become several words
}

// Known reports whether Text is all that there is to the word.
func (w Word) Known() bool { return !strings.Contains(w.Text, Unknown) }

// words appends the arguments that node becomes.
func (w *walker) words(words []Word, node *syntax.Word) []Word {
	typed := w.typed(node)
	braced := *node
	if !strings.Contains(typed, "{") || !syntax.SplitBraces(&braced) {
		return append(words, w.word(node, typed))
	}
	first := len(words)
	for one, err := range expand.BracesSeq(nil, &braced) {
		if err != nil || len(words)-first == maxBraceWords {
			return append(words, Word{Text: Unknown, splits: true})
		}
		if word := w.word(one, typed); word.Text != "" || strings.ContainsAny(typed, `'"`) {
			words, typed = append(words, word), ""
		}
	}
	return words
}

func (w *walker) word(node *syntax.Word, typed string) Word {
	if len(node.Parts) == 1 && node.Lit() == typed && !strings.ContainsAny(typed, `\~*?[`) {
		return Word{Text: typed, typed: typed}
	}
	var b wordBuilder
	for _, part := range node.Parts {
		b.add(part, false)
	}
	word := Word{Text: b.text.String(), typed: typed, splits: b.splits}
	if glob := b.glob.String(); pattern.HasMeta(glob, 0) {
		word.Glob = glob
	}
	user, _, _ := strings.Cut(word.Text, "/")
	switch {
	case word.Glob != "" && w.optionsSet, b.tilde && user != "~":
		word.Text += Unknown
	case user == "~" && (!b.tilde || b.quotedStart):
		word.Text = "./" + word.Text
		if word.Glob != "" {
			word.Glob = "./" + word.Glob
		}
	}
	if strings.ContainsAny(typed, `'"\`) {
		w.texts = append(w.texts, word.Text)
	}
	return word
}

type wordBuilder struct {
	text, glob strings.Builder
	splits     bool
	// A leading tilde counts only if nothing up to the first slash is quoted.
	tilde, quotedStart, pastStart bool
}

func (b *wordBuilder) add(part syntax.WordPart, quoted bool) {
	switch part := part.(type) {
	case *syntax.Lit:
		b.addLiteral(part.Value, quoted)
	case *syntax.SglQuoted:
		text, err := expand.Literal(nil, &syntax.Word{Parts: []syntax.WordPart{part}})
		if err != nil || part.Dollar && strings.Contains(part.Value, `\c`) {
			text = Unknown
		}
		b.addQuoted(text)
	case *syntax.DblQuoted:
		b.addQuoted("")
		for _, inner := range part.Parts {
			b.add(inner, true)
		}
	case *syntax.ProcSubst:
		b.addQuoted(pipe)
	default:
		b.addQuoted(Unknown)
		b.splits = b.splits || !quoted
	}
}

func (b *wordBuilder) addLiteral(text string, quoted bool) {
	for i := 0; i < len(text); i++ {
		escapes := text[i] == '\\' && i+1 < len(text) && (!quoted || strings.IndexByte("$`\"\\", text[i+1]) >= 0)
		if escapes {
			i++
		}
		if escapes || quoted {
			b.addQuoted(text[i : i+1])
			continue
		}
		b.tilde = b.tilde || text[i] == '~' && b.text.Len() == 0
		b.pastStart = b.pastStart || text[i] == '/'
		b.text.WriteByte(text[i])
		b.glob.WriteByte(text[i])
	}
}

func (b *wordBuilder) addQuoted(text string) {
	b.quotedStart = b.quotedStart || !b.pastStart
	b.text.WriteString(text)
	for i := range len(text) {
		if strings.IndexByte(`*?[\`, text[i]) >= 0 {
			b.glob.WriteByte('\\')
		}
		b.glob.WriteByte(text[i])
	}
}

// join puts a space between what part makes of each word.
func join(words []Word, part func(Word) string) string {
	var b strings.Builder
	for _, word := range words {
		if text := part(word); text != "" {
			if b.Len() > 0 {
				b.WriteByte(' ')
			}
			b.WriteString(text)
		}
	}
	return b.String()
}

func asTyped(w Word) string { return w.typed }

func unquoted(w Word) string {
	if w.Text == "" {
		return "''"
	}
	return w.Text
}
