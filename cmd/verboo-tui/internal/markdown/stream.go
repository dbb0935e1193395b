// Package markdown draws Markdown while it streams. A line is final as soon as
// it is complete, or as soon as the table or the emphasis that it is part of is,
// so that rows can go to the scrollback at once and a long reply costs no more
// per line than a short one.
package markdown

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"charm.land/lipgloss/v2"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/look"
)

// maxPreview is how much of an unfinished line or table is drawn.
const maxPreview = 3000

var (
	itemMark  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([-*+]|\d{1,9}[.)]) +(\[[ xX]\] +)?`) })
	tableRule = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[ :|-]*-[ :|-]*$`) })
)

// A Stream turns the pieces of one text into rows.
type Stream struct {
	look          *look.Look
	prose, tables *typesetter

	partial string // the line that has not ended yet
	table   string // lines that are held back, since they may be a table
	span    string // lines that are held back, since they leave emphasis or code open
	fence   string // that opened the code block in progress
	indent  int    // of that fence
	quoted  bool   // that fence is in a quotation
	code    Code
	inList  bool
	started bool // a row has been drawn
	gap     bool // an empty row is owed before the next
}

// NewStream starts a text.
func NewStream(l *look.Look) *Stream {
	return &Stream{look: l, prose: &typesetter{}, tables: &typesetter{}}
}

// Render draws a whole text.
func Render(l *look.Look, text string) []string {
	s := NewStream(l)
	return append(s.Write(text), s.End()...)
}

// Write takes the next piece and returns the rows that it made final.
func (s *Stream) Write(piece string) []string {
	var rows []string
	for {
		line, rest, complete := strings.Cut(piece, "\n")
		s.partial += line
		if !complete {
			return rows
		}
		rows = append(rows, s.line(look.Clean(strings.TrimSuffix(s.partial, "\r")))...)
		s.partial, piece = "", rest
	}
}

// End returns the last rows, and readies the stream for another text.
func (s *Stream) End() []string {
	var rows []string
	if s.partial != "" {
		rows = s.Write("\n")
	}
	rows = slices.Concat(rows, s.flushSpan(), s.flushTable())
	*s = Stream{look: s.look, prose: s.prose, tables: s.tables}
	return rows
}

// Discard forgets the line that has not ended.
func (s *Stream) Discard() { s.partial = "" }

// Preview returns the rows that are not final yet, as they stand.
func (s *Stream) Preview() []string {
	draft := *s
	if over := len(draft.partial) - maxPreview; over > 0 {
		draft.partial = strings.ToValidUTF8(draft.partial[over:], "")
	}
	if lines := strings.SplitAfter(draft.table, "\n"); len(lines) > 12 {
		draft.table = strings.Join(lines[:2], "") + strings.Join(lines[len(lines)-10:], "")
	}
	if strings.Trim(draft.partial, "`~ ") == "" { // half a fence
		draft.partial = ""
	}
	return draft.End()
}

func (s *Stream) line(line string) []string {
	text := strings.TrimLeft(line, " ")
	indent := len(line) - len(text)
	if s.quoted && !strings.HasPrefix(text, ">") { // the code ends with its quotation
		s.fence, s.quoted = "", false
	}
	if s.fence != "" {
		return s.codeLine(line)
	}
	if s.span != "" && continues(text) {
		return s.holdSpan(line)
	}
	rows := s.flushSpan()
	if s.joinsTable(text) {
		s.table += text + "\n"
		return rows
	}
	rows = append(rows, s.flushTable()...)
	inner := unquote(text)
	item := itemMark().FindString(inner)
	switch fence := openingFence(inner[len(item):]); {
	case text == "":
		s.gap = true
	case fence != "":
		s.gap = s.gap || item == ""
		if item != "" {
			rows = append(rows, s.proseLine(line[:len(line)-len(inner)+len(item)])...)
		}
		language, _, _ := strings.Cut(strings.TrimSpace(inner[len(item+fence):]), " ")
		s.fence, s.indent, s.quoted, s.code = fence, indent+len(item), inner != text, NewCode(language)
	case indent >= 4 && !s.inList:
		rows = append(rows, s.emit(s.look.Break(look.Margin, look.Margin, line))...)
	default:
		rows = append(rows, s.holdSpan(line)...)
	}
	return rows
}

func unquote(text string) string { return strings.TrimLeft(text, "> ") }

func (s *Stream) codeLine(line string) []string {
	if s.quoted {
		_, line, _ = strings.Cut(line, ">")
		line = strings.TrimPrefix(line, " ")
	}
	text := strings.TrimLeft(line, " ")
	if closing := strings.TrimRight(text, " "); strings.HasPrefix(closing, s.fence) && strings.Trim(closing, s.fence[:1]) == "" {
		s.fence, s.quoted, s.gap = "", false, true
		return nil
	}
	return s.emit(s.codeRows(line[min(len(line)-len(text), s.indent):]))
}

func (s *Stream) proseLine(line string) []string {
	text := strings.TrimLeft(line, " ")
	indent := line[:len(line)-len(text)]
	s.inList = itemMark().MatchString(text) || s.inList && indent != ""
	return s.emit(s.proseRows(look.Margin+indent, text))
}

func (s *Stream) emit(rows []string) []string {
	if s.gap && s.started {
		rows = append([]string{""}, rows...)
	}
	s.started, s.gap = true, false
	return rows
}

func openingFence(text string) string {
	for _, mark := range []string{"`", "~"} {
		rest := strings.TrimLeft(text, mark)
		if n := len(text) - len(rest); n >= 3 && !strings.Contains(rest, "`") {
			return text[:n]
		}
	}
	return ""
}

// codeRows has no border, so that code can be copied as it stands.
func (s *Stream) codeRows(line string) []string {
	margin := look.Margin + strings.Repeat(" ", s.indent+2)
	return s.look.Break(margin, margin, s.code.Line(s.look, lipgloss.Style{}, line))
}

func (s *Stream) proseRows(margin, text string) []string {
	l := s.look
	for strings.HasPrefix(text, ">") {
		margin += l.Faint.Render("│") + " "
		text = strings.TrimLeft(text[1:], " ")
	}
	if bare := strings.ReplaceAll(text, " ", ""); len(bare) >= 3 && strings.Contains("-*_=", bare[:1]) && strings.Trim(bare, bare[:1]) == "" {
		return []string{l.Fit(margin + l.Faint.Render(strings.Repeat("─", 24)))}
	}
	first := margin
	if item := itemMark().FindStringSubmatch(text); item != nil {
		mark := item[1]
		switch box := strings.TrimSpace(item[2]); {
		case box == "[ ]":
			mark = "○"
		case box != "":
			mark = "✓"
		case len(mark) == 1:
			mark = "•"
		}
		first += l.Muted.Render(mark) + " "
		margin += strings.Repeat(" ", l.Cells(mark)+1)
		text = text[len(item[0]):]
	}
	if strings.ContainsAny(text, "*_`[~#\\") {
		text = strings.Join(s.prose.set(l.Palette, 0, text), " ")
	}
	return l.Wrap(first, margin, text)
}
