package markdown

import (
	"strings"

	"charm.land/glamour/v2"
	styles "charm.land/glamour/v2/ansi"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
)

// hiddenBar is a | that is text, in a table.
const hiddenBar = "\uf8f3"

// Glamour drops what looks like HTML, such as Vec<T>, decodes entities, such as
// &#27;, and takes __init__ for bold. Private characters stand in for those marks
// while it works.
var (
	hideMarks = strings.NewReplacer("&", "\uf8f0", "<", "\uf8f1", "__", "\uf8f2\uf8f2")
	showMarks = strings.NewReplacer("\uf8f0", "&", "\uf8f1", "<", "\uf8f2", "_", hiddenBar, "|")
)

// A typesetter keeps a renderer for as long as the palette and width hold.
type typesetter struct {
	renderer *glamour.TermRenderer
	palette  look.Palette
	width    int
}

// set renders one block, without wrapping if width is 0. It returns no empty
// rows, and the source itself rather than nothing.
func (t *typesetter) set(p look.Palette, width int, source string) []string {
	plain := strings.Split(source, "\n")
	if t.renderer == nil || t.palette != p || t.width != width {
		renderer, err := glamour.NewTermRenderer(glamour.WithStyles(style(p)), glamour.WithWordWrap(width), glamour.WithInlineTableLinks(true))
		if err != nil {
			return plain
		}
		*t = typesetter{renderer, p, width}
	}
	text, err := t.renderer.Render(hideMarks.Replace(source))
	var rows []string
	for row := range strings.SplitSeq(showMarks.Replace(text), "\n") {
		if !look.Blank(row) {
			rows = append(rows, row)
		}
	}
	if err != nil || len(rows) == 0 {
		return plain
	}
	return rows
}

func style(p look.Palette) styles.StyleConfig {
	type ink = styles.StylePrimitive
	yes := new(true)
	return styles.StyleConfig{
		Heading:       styles.StyleBlock{StylePrimitive: ink{Bold: yes, Color: &p.Accent}},
		H1:            styles.StyleBlock{StylePrimitive: ink{Underline: yes}},
		Strong:        ink{Bold: yes},
		Emph:          ink{Italic: yes},
		Strikethrough: ink{CrossedOut: yes},
		Code:          styles.StyleBlock{StylePrimitive: ink{Color: &p.Code}},
		Link:          ink{Color: &p.Muted, Underline: yes},
		LinkText:      ink{Color: &p.Code},
		Image:         ink{Color: &p.Muted, Underline: yes},
		Item:          ink{BlockPrefix: "• "},
		Enumeration:   ink{BlockPrefix: ". "},
	}
}
