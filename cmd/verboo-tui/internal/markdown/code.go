package markdown

import (
	"strings"
	"sync"

	"charm.land/lipgloss/v2"
	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
)

// maxLexed bounds the work for one line. A longer one stays plain.
const maxLexed = 4000

// found holds a chroma.Lexer or nil by name, since a search tries hundreds of patterns.
var found sync.Map

// Code highlights source a line at a time. A copy goes on independently.
type Code struct {
	lexer chroma.Lexer
	open  string // the lines since a string or comment began that has not ended
}

// NewCode takes the name of a language or of a file. Unknown ones stay plain.
func NewCode(name string) Code {
	if name == "" {
		return Code{}
	}
	known, ok := found.Load(name)
	if !ok {
		known = lexers.Get(name)
		found.Store(name, known)
	}
	lexer, _ := known.(chroma.Lexer)
	return Code{lexer: lexer}
}

// Line colours the next line, which is clean, on top of a base style.
func (c *Code) Line(l *look.Look, base lipgloss.Style, line string) string {
	source := c.open + line + "\n"
	skip := len(c.open)
	c.open = ""
	if c.lexer == nil || len(source) > maxLexed {
		return base.Render(line)
	}
	tokens, err := chroma.Tokenise(chroma.Coalesce(c.lexer), nil, source)
	if err != nil || len(tokens) == 0 {
		return base.Render(line)
	}
	var b strings.Builder
	for _, token := range tokens {
		seen := min(skip, len(token.Value))
		skip -= seen
		if text := strings.TrimRight(token.Value[seen:], "\n"); text != "" {
			b.WriteString(tokenStyle(l, token.Type).Inherit(base).Render(text))
		}
	}
	if last := tokens[len(tokens)-1].Type; last.InSubCategory(chroma.String) || last == chroma.CommentMultiline {
		c.open = source
	}
	return b.String()
}

func tokenStyle(l *look.Look, t chroma.TokenType) lipgloss.Style {
	switch {
	case t == chroma.KeywordType, t == chroma.NameClass, t == chroma.NameAttribute, t.InSubCategory(chroma.Number):
		return l.Warn
	case t.InCategory(chroma.Keyword), t == chroma.OperatorWord, t == chroma.CommentPreproc:
		return l.Accent
	case t.InCategory(chroma.Comment), t == chroma.GenericSubheading:
		return l.Muted
	case t.InSubCategory(chroma.String), t == chroma.GenericInserted:
		return l.Good
	case t == chroma.NameFunction, t == chroma.NameBuiltin, t == chroma.NameTag, t == chroma.NameDecorator:
		return l.Code
	case t == chroma.GenericDeleted:
		return l.Bad
	}
	return lipgloss.Style{}
}
