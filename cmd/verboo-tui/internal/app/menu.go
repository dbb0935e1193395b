package app

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/editor"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
)

const (
	menuHeight = 8
	maxMatches = 200
)

// An item is one choice. Its label is what a query is matched with.
type item struct{ label, detail, value string }

// A menu is a list with a cursor.
type menu struct {
	items []item
	at    int
}

// matching returns the items that fit a query, best first and otherwise in order.
func matching(items []item, query string) []item {
	query = strings.ToLower(query)
	var ranks [5][]item
	for _, it := range items {
		if rank := rank(strings.ToLower(it.label), query); rank >= 0 && len(ranks[rank]) < maxMatches {
			ranks[rank] = append(ranks[rank], it)
		}
	}
	return slices.Concat(ranks[:]...)
}

func rank(label, query string) int {
	switch {
	case label == query:
		return 0
	case strings.HasPrefix(label, query):
		return 1
	case strings.HasPrefix(label[strings.LastIndexByte(label, '/')+1:], strings.TrimPrefix(query, "@")):
		return 2
	case strings.Contains(label, strings.TrimLeft(query, "@/")):
		return 3
	}
	for _, r := range query { // its letters, in order
		var found bool
		if _, label, found = strings.Cut(label, string(r)); !found {
			return -1
		}
	}
	return 4
}

// move reports whether the key was the menu's.
func (u *menu) move(key string) bool {
	by, ok := map[string]int{"up": -1, "ctrl+p": -1, "down": 1, "ctrl+n": 1}[key]
	if n := len(u.items); n > 0 {
		u.at = (u.at + by + n) % n
	}
	return ok
}

func (u *menu) rows(l *look.Look, height int) []string {
	if len(u.items) > height {
		height = max(1, height-1)
	}
	shown, width := window(u.items, u.at, height), 0
	for _, it := range shown {
		if it.detail != "" {
			width = max(width, min(l.Cells(it.label), l.Width*3/5))
		}
	}
	var rows []string
	for i, it := range shown {
		cursor, label := look.Margin, look.OneLine(it.label)
		if &shown[i] == &u.items[u.at] {
			cursor, label = l.Accent.Render("❯ "), l.Accent.Bold(true).Render(label)
		}
		if it.detail != "" {
			label = l.Pad(l.Clip(label, width), width) + "  " + l.Muted.Render(look.OneLine(it.detail))
		}
		rows = append(rows, cursor+label)
	}
	if len(shown) < len(u.items) {
		rows = append(rows, look.Margin+l.Faint.Render(fmt.Sprintf("%d/%d", u.at+1, len(u.items))))
	}
	return rows
}

// A picker takes the editor's place until something is chosen.
type picker struct {
	title, placeholder string
	all                []item
	// free offers the query itself as a choice.
	free   bool
	choose func(value string) tea.Cmd

	query editor.Editor
	menu
}

func (p *picker) filter() *picker {
	query := strings.TrimSpace(p.query.Text())
	p.menu = menu{items: matching(p.all, query)}
	if p.free && query != "" && !slices.ContainsFunc(p.items, func(it item) bool { return it.value == query }) {
		p.items = append(p.items, item{label: query, value: query})
	}
	return p
}

// press reports whether the picker is finished.
func (p *picker) press(key tea.KeyPressMsg) (cmd tea.Cmd, finished bool) {
	switch name := key.String(); {
	case name == "esc", name == "ctrl+c":
		return nil, true
	case name == "enter" && len(p.items) > 0:
		return p.choose(p.items[p.at].value), true
	case !p.move(name):
		p.query.Press(key)
		p.filter()
	}
	return nil, false
}

func (p *picker) frame(l *look.Look, height int) frame {
	f := frame{rows: l.Note(look.Margin, l.Bold, p.title)}
	f.join(field(l, &p.query, l.Accent.Render("┃")+" ", p.placeholder, 1))
	if len(p.all) > 0 {
		f.add(p.rows(l, max(1, min(menuHeight+2, height-len(f.rows)-1)))...)
	}
	f.add(look.Margin + keyHints(l, true, "enter", "choose", "esc", "cancel"))
	return f
}
