package search

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// An automaton stops growing when it has cost this much, which bounds both its
// time and its memory. The unit is one instruction followed.
const (
	maxCost   = 1_000_000
	moveCost  = 20
	stateCost = 500
)

// An automaton tells whether a line matches, at one look-up for each character.
// Package regexp follows every alternative anew on each line, which takes many
// times as long. This does so once, and remembers where it led. It is not safe
// for concurrent use.
type automaton struct {
	program *syntax.Prog
	start   *state
	states  map[string]*state
	cost    int
}

// A state is all that matters of the text so far.
type state struct {
	// ascii and other hold the state after each character, once it is known.
	ascii [utf8.RuneSelf]*state
	other map[rune]*state
	// waiting are the instructions that are due next.
	waiting []uint32
	// previous stands for the last character, which ^ and \b look at.
	previous rune
	// decided is set if the rest of the line cannot change whether it matches.
	decided bool
}

// edge is the character before a line and after it.
const edge = -1

var matched, unmatched = &state{decided: true}, &state{decided: true}

func newAutomaton(program *syntax.Prog) *automaton {
	return &automaton{program: program, start: &state{previous: edge}, states: map[string]*state{}}
}

// match reports whether line matches. ok is false if the pattern needs more
// states than are kept.
func (a *automaton) match(line []byte) (matches, ok bool) {
	s := a.start
	for at := 0; !s.decided; {
		if at < len(line) && line[at] < utf8.RuneSelf && s.ascii[line[at]] != nil {
			s = s.ascii[line[at]]
			at++
			continue
		}
		r, size := utf8.DecodeRune(line[at:])
		if size == 0 {
			r = edge
		}
		at += size
		if s = a.next(s, r); s == nil {
			return false, false
		}
	}
	return s == matched, true
}

// next returns the state after r, or nil if there is no room to remember it.
func (a *automaton) next(s *state, r rune) *state {
	if known := s.other[r]; known != nil || a.cost >= maxCost {
		return known
	}
	next := a.follow(s, r)
	if 0 <= r && r < utf8.RuneSelf {
		s.ascii[r] = next
		return next
	}
	if s.other == nil {
		s.other = map[rune]*state{}
	}
	s.other[r] = next
	return next
}

// follow runs the program over one character. A match may also begin there.
func (a *automaton) follow(s *state, r rune) *state {
	around := syntax.EmptyOpContext(s.previous, r)
	next := &state{previous: ' '}
	if syntax.IsWordChar(r) {
		next.previous = 'a'
	}
	seen := make([]bool, len(a.program.Inst))
	due := append(slices.Clone(s.waiting), uint32(a.program.Start)) //nolint:gosec // package syntax numbers instructions so
	for i := 0; i < len(due); i++ {
		if seen[due[i]] {
			continue
		}
		seen[due[i]] = true
		switch inst := &a.program.Inst[due[i]]; inst.Op {
		case syntax.InstMatch:
			return matched
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			due = append(due, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			due = append(due, inst.Out)
		case syntax.InstEmptyWidth:
			if inst.Arg&^uint32(around) == 0 {
				due = append(due, inst.Out)
			}
		default:
			if inst.MatchRune(r) {
				next.waiting = append(next.waiting, inst.Out)
			}
		}
	}
	a.cost += moveCost + len(due)
	if r == edge || len(next.waiting) == 0 && a.program.StartCond()&syntax.EmptyBeginText != 0 {
		return unmatched
	}
	slices.Sort(next.waiting)
	next.waiting = slices.Compact(next.waiting)
	key, _ := binary.Append([]byte(string(next.previous)), binary.NativeEndian, next.waiting) // numbers always encode
	if a.states[string(key)] == nil {
		a.states[string(key)] = next
		a.cost += stateCost
	}
	return a.states[string(key)]
}
