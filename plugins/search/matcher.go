package search

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
	"sync"
)

// A matcher finds the lines that a pattern matches.
type matcher struct {
	re        *regexp.Regexp
	needles   []needle
	shortest  int
	multiline bool
	automata  sync.Pool
}

func newMatcher(pattern string, ignoreCase, multiline bool) (*matcher, error) {
	if _, err := syntax.Parse(pattern, syntax.Perl); err != nil { // on its own, so that the error quotes no flags
		return nil, fmt.Errorf("%w; the syntax is RE2, with no look-around or back-references, and plain ( [ * + ? need a backslash", err)
	}
	if ignoreCase {
		pattern = "(?i)" + pattern
	}
	if multiline {
		pattern = "(?ms)" + pattern
	}
	tree, parseErr := syntax.Parse(pattern, syntax.Perl)
	re, err := regexp.Compile(pattern)
	if err := errors.Join(parseErr, err); err != nil {
		return nil, err
	}
	if !multiline && needsLineBreak(tree) {
		return nil, errors.New("the pattern has a line break, which only matches with multiline set")
	}
	program, err := syntax.Compile(tree.Simplify())
	m := &matcher{re: re, needles: needlesOf(tree), shortest: shortest(tree), multiline: multiline}
	m.automata.New = func() any { return newAutomaton(program) }
	return m, err
}

func needsLineBreak(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral:
		return slices.Contains(re.Rune, '\n')
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return slices.ContainsFunc(re.Sub, needsLineBreak)
	}
	return false
}

// shortest returns how many characters a match of re has at least.
func shortest(re *syntax.Regexp) (length int) {
	switch re.Op {
	case syntax.OpLiteral:
		return len(re.Rune)
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return 1
	case syntax.OpRepeat:
		return re.Min * shortest(re.Sub[0])
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, part := range re.Sub {
			length += shortest(part)
		}
	}
	return length
}

// lines yields the offset of each line of block that matches, in order.
func (m *matcher) lines(block []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		quick := m.automata.Get().(*automaton)
		defer m.automata.Put(quick)
		// next holds where each needle is next, so that none looks at a byte twice.
		next := make([]int, len(m.needles))
		for i := range next {
			next[i] = m.needles[i].index(block, 0)
		}
		for from := 0; from < len(block); {
			if len(next) > 0 {
				for i := range next {
					if next[i] < from {
						next[i] = m.needles[i].index(block, from)
					}
				}
				found := slices.Min(next)
				if found == len(block) {
					return
				}
				from = lineStart(block, found)
			}
			if m.multiline {
				m.spannedLines(block, yield)
				return
			}
			line, after := lineAt(block, from)
			if m.matches(line, quick) && !yield(from) {
				return
			}
			from = after
		}
	}
}

func (m *matcher) matches(line []byte, quick *automaton) bool {
	if len(line) < m.shortest {
		return false
	}
	if matches, ok := quick.match(line); ok {
		return matches
	}
	return m.re.Match(line)
}

// spannedLines yields every line that a match touches.
func (m *matcher) spannedLines(block []byte, yield func(int) bool) {
	done := 0
	for _, match := range m.re.FindAllIndex(block, -1) {
		if match[0] >= done && done < len(block) {
			done = lineStart(block, match[0])
		}
		for done < len(block) && (done < match[1] || done <= match[0]) {
			if !yield(done) {
				return
			}
			_, done = lineAt(block, done)
		}
	}
}

func lineStart(block []byte, offset int) int { return bytes.LastIndexByte(block[:offset], '\n') + 1 }

// lineAt returns the line that starts at offset, without its end, and where the next starts.
func lineAt(block []byte, offset int) (line []byte, after int) {
	line, rest, _ := bytes.Cut(block[offset:], []byte("\n"))
	return bytes.TrimSuffix(line, []byte("\r")), len(block) - len(rest)
}
