package transcript

import (
	"slices"
	"strings"
	"unicode"
)

// A span is the part of a line that changed, in bytes.
type span struct{ from, to int }

// markWords finds what changed within lines, where a run of removed lines is
// followed by as many added ones.
func markWords(lines []diffLine) {
	run := func(from int, sign byte) int {
		rest := lines[from:]
		if n := slices.IndexFunc(rest, func(line diffLine) bool { return line.sign != sign }); n >= 0 {
			return n
		}
		return len(rest)
	}
	for at := 0; at < len(lines); {
		removed := run(at, '-')
		if removed > 0 && run(at+removed, '+') == removed {
			for i := at; i < at+removed; i++ {
				lines[i].changed, lines[i+removed].changed = differing(lines[i].text, lines[i+removed].text)
			}
		}
		at += max(1, removed)
	}
}

// differing returns the whole words between the common start and end of two
// lines, or nothing if the lines have little in common.
func differing(before, after string) (inBefore, inAfter span) {
	start, end, shorter := 0, 0, min(len(before), len(after))
	for start < shorter && before[start] == after[start] {
		start++
	}
	start = len(strings.TrimRightFunc(before[:start], inWord))
	for end < shorter-start && before[len(before)-1-end] == after[len(after)-1-end] {
		end++
	}
	end = len(strings.TrimLeftFunc(before[len(before)-end:], inWord))
	if kept := len(strings.TrimSpace(before[:start])) + end; kept*3 < len(strings.TrimSpace(before)) {
		return span{}, span{}
	}
	return span{start, len(before) - end}, span{start, len(after) - end}
}

// inWord counts all that is not ASCII, so that no character is cut in two.
func inWord(r rune) bool {
	return r > unicode.MaxASCII || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r)
}
