// Package editor is the prompt's text field. It keeps text exactly as given,
// tabs included, moves by whole characters, and measures in terminal cells.
package editor

import (
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

const maxUndo = 100

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

type state struct {
	text  string
	caret int // a byte offset
}

// An Editor holds a text and a caret. The zero value is empty.
type Editor struct {
	state
	undo   []state
	typing bool   // the last change was a typed letter, which the next one joins
	killed string // what ctrl+y puts back
	top    int    // the first row in view
}

// Text returns the whole text.
func (e *Editor) Text() string { return e.text }

// Set replaces the text, and puts the caret at its end.
func (e *Editor) Set(text string) { e.replace(0, len(e.text), lineEnds.Replace(text)) }

// Insert adds text at the caret, as one edit.
func (e *Editor) Insert(text string) { e.replace(e.caret, e.caret, lineEnds.Replace(text)) }

// Word returns what precedes the caret since the last white space, and whether
// that starts the text.
func (e *Editor) Word() (word string, first bool) {
	start := len(strings.TrimRightFunc(e.text[:e.caret], func(r rune) bool { return !unicode.IsSpace(r) }))
	return e.text[start:e.caret], start == 0
}

// SetWord replaces what Word returns.
func (e *Editor) SetWord(text string) {
	word, _ := e.Word()
	e.replace(e.caret-len(word), e.caret, text)
}

// Continue turns a backslash before the caret into a new line, if there is one.
func (e *Editor) Continue() bool {
	ok := strings.HasSuffix(e.text[:e.caret], `\`)
	if ok {
		e.replace(e.caret-1, e.caret, "\n")
	}
	return ok
}

func (e *Editor) replace(from, to int, text string) {
	if from == to && text == "" {
		return
	}
	e.undo = append(e.undo[max(0, len(e.undo)-maxUndo):], e.state)
	e.state, e.typing = state{e.text[:from] + text + e.text[to:], from + len(text)}, false
}

func (e *Editor) kill(from, to int) {
	if from < to {
		e.killed = e.text[from:to]
		e.replace(from, to, "")
	}
}

// Press applies an editing key, or types its text.
func (e *Editor) Press(key tea.KeyPressMsg) {
	typing := e.typing
	e.typing = false
	switch key.String() {
	case "left", "ctrl+b":
		e.caret = e.previous()
	case "right", "ctrl+f":
		e.caret = e.next(e.caret)
	case "alt+left", "ctrl+left", "alt+b":
		e.caret = e.wordStart()
	case "alt+right", "ctrl+right", "alt+f":
		e.caret = e.wordEnd()
	case "home", "ctrl+a":
		e.caret = e.lineStart(e.caret)
	case "end", "ctrl+e":
		e.caret = e.lineEnd()
	case "backspace", "shift+backspace", "ctrl+h":
		e.replace(e.previous(), e.caret, "")
	case "delete", "ctrl+d":
		e.replace(e.caret, e.next(e.caret), "")
	case "ctrl+w", "alt+backspace", "ctrl+backspace":
		e.kill(e.wordStart(), e.caret)
	case "alt+d":
		e.kill(e.caret, e.wordEnd())
	case "ctrl+u":
		e.kill(min(e.lineStart(e.caret), e.previous()), e.caret)
	case "ctrl+k":
		e.kill(e.caret, max(e.lineEnd(), e.next(e.caret)))
	case "ctrl+y":
		e.Insert(e.killed)
	case "ctrl+_", "ctrl+/", "ctrl+-":
		if n := len(e.undo); n > 0 {
			e.state, e.undo = e.undo[n-1], e.undo[:n-1]
		}
	case "shift+enter", "alt+enter", "ctrl+j":
		e.Insert("\n")
	default:
		if key.Text == "" {
			return
		}
		e.Insert(key.Text)
		if typing {
			e.undo = e.undo[:len(e.undo)-1]
		}
		e.typing = key.Text != " "
	}
}

func (e *Editor) next(at int) int {
	if at == len(e.text) {
		return at
	}
	character, _ := ansi.FirstGraphemeCluster(e.text[at:], ansi.GraphemeWidth)
	return at + len(character)
}

func (e *Editor) previous() int {
	at := e.lineStart(max(0, e.caret-1))
	for next := e.next(at); next < e.caret; next = e.next(at) {
		at = next
	}
	return at
}

func (e *Editor) lineStart(at int) int { return strings.LastIndexByte(e.text[:at], '\n') + 1 }

func (e *Editor) lineEnd() int {
	line, _, _ := strings.Cut(e.text[e.caret:], "\n")
	return e.caret + len(line)
}

func inWord(r rune) bool { return unicode.In(r, unicode.L, unicode.N, unicode.M) || r == '_' }

func betweenWords(r rune) bool { return !inWord(r) }

func (e *Editor) wordStart() int {
	return len(strings.TrimRightFunc(strings.TrimRightFunc(e.text[:e.caret], betweenWords), inWord))
}

func (e *Editor) wordEnd() int {
	return len(e.text) - len(strings.TrimLeftFunc(strings.TrimLeftFunc(e.text[e.caret:], betweenWords), inWord))
}
