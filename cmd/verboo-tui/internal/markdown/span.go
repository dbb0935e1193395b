package markdown

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxSpan is how many lines emphasis or inline code may run over.
const maxSpan = 6

// continues reports whether text goes on with the paragraph before it.
func continues(text string) bool {
	text = unquote(text)
	return text != "" && text[0] != '#' && text[0] != '|' && openingFence(text) == "" && !itemMark().MatchString(text)
}

// holdSpan takes a line of prose, and returns rows once no mark is left open.
func (s *Stream) holdSpan(line string) []string {
	s.span += line + "\n"
	if openMarks(s.span) != "" && !strings.HasPrefix(s.span, "#") && strings.Count(s.span, "\n") < maxSpan {
		return nil
	}
	return s.flushSpan()
}

// flushSpan draws the held lines one by one, so a mark that runs on is closed at
// the end of each and opened again on the next. One that never closes stays text.
func (s *Stream) flushSpan() (rows []string) {
	span, closes := s.span, openMarks(s.span) == ""
	s.span = ""
	open, end := "", 0
	for line := range strings.Lines(span) {
		end += len(line)
		line = strings.TrimSuffix(line, "\n")
		if open != "" {
			text := unquote(line)
			line = line[:len(line)-len(text)] + open + text
		}
		open = ""
		if closes {
			open = openMarks(span[:end])
		}
		if closing := []byte(open); open != "" {
			slices.Reverse(closing)
			line = strings.TrimRight(line, " ") + string(closing)
		}
		rows = append(rows, s.proseLine(line)...)
	}
	return rows
}

// openMarks returns the marks of emphasis and code that text opens and does not
// close, outermost first.
func openMarks(text string) string {
	var emphasis, code string
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	for at := 0; at < len(text); at++ {
		if text[at] == '\\' && code == "" {
			at++
			continue
		}
		if !strings.ContainsRune("*_~`", rune(text[at])) {
			continue
		}
		rest := strings.TrimLeft(text[at:], text[at:at+1])
		mark := text[at : len(text)-len(rest)]
		before, _ := utf8.DecodeLastRuneInString(text[:at])
		after, _ := utf8.DecodeRuneInString(rest)
		at += len(mark) - 1
		switch {
		case mark == code:
			code = ""
		case code != "", mark == "~", mark == "__":
		case mark[0] == '`':
			code = mark
		case strings.HasSuffix(emphasis, mark) && !unicode.IsSpace(before) && !inWord(after):
			emphasis = strings.TrimSuffix(emphasis, mark)
		case !inWord(before) && (inWord(after) || after == '`'):
			emphasis += mark
		}
	}
	return emphasis + code
}
