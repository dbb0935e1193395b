package search

import (
	"bytes"
	"math"
	"regexp/syntax"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A needle is plain text to look for. That is many times as quick as matching a
// pattern, which is therefore tried only on the lines that hold one.
type needle struct {
	text []byte
	fold bool
	// The search is for text[at], the rarest byte, spelled as anchor.
	at     int
	anchor byte
}

// index returns where the needle next starts in block, from offset on, or len(block).
func (n *needle) index(block []byte, offset int) int {
	for last := len(block) - len(n.text); offset <= last; offset++ {
		next := bytes.IndexByte(block[offset+n.at:last+n.at+1], n.anchor)
		if next < 0 {
			break
		}
		offset += next
		if found := block[offset : offset+len(n.text)]; found[0]|0x20 == n.text[0]|0x20 &&
			(bytes.Equal(found, n.text) || n.fold && bytes.EqualFold(found, n.text)) {
			return offset
		}
	}
	return len(block)
}

// maxClass is the size of the largest character class that is turned into needles.
const maxClass = 10

// needlesOf returns needles of which every match of re holds one, or nil.
func needlesOf(re *syntax.Regexp) (needles []needle) {
	switch re.Op {
	case syntax.OpLiteral:
		return literalNeedles(string(re.Rune), re.Flags&syntax.FoldCase != 0)
	case syntax.OpCapture, syntax.OpPlus:
		return needlesOf(re.Sub[0])
	case syntax.OpRepeat:
		if re.Min > 0 {
			return needlesOf(re.Sub[0])
		}
	case syntax.OpConcat:
		for _, part := range re.Sub {
			needles = cheaper(needles, needlesOf(part))
		}
	case syntax.OpAlternate:
		for _, branch := range re.Sub {
			more := needlesOf(branch)
			if more == nil {
				return nil
			}
			needles = append(needles, more...)
		}
	case syntax.OpCharClass:
		for i := 0; i < len(re.Rune); i += 2 {
			for r := re.Rune[i]; r <= re.Rune[i+1]; r++ {
				more := literalNeedles(string(r), false)
				if needles = append(needles, more...); more == nil || len(needles) > maxClass {
					return nil
				}
			}
		}
	}
	return needles
}

// literalNeedles picks the best run of characters whose bytes are certain. Those
// of U+FFFD are not, since it matches any invalid byte; nor, when case is
// ignored, those of letters that have a form beyond ASCII, as k and s do, or
// whose lower case does not match them, as that of İ does not.
func literalNeedles(literal string, fold bool) (best []needle) {
	uncertain := func(r rune) bool {
		other := unicode.SimpleFold(r)
		cased := other != r || unicode.ToLower(r) != r
		return r == utf8.RuneError || fold && cased && max(r, other, unicode.SimpleFold(other)) >= utf8.RuneSelf
	}
	for run := range strings.FieldsFuncSeq(literal, uncertain) {
		if fold {
			run = strings.ToLower(run)
		}
		n := needle{text: []byte(run), fold: fold}
		for i, b := range n.text {
			if frequency(b) < frequency(n.text[n.at]) {
				n.at = i
			}
		}
		n.anchor = n.text[n.at]
		needles := []needle{n}
		if fold && 'a' <= n.anchor && n.anchor <= 'z' {
			n.anchor -= 'a' - 'A'
			needles = append(needles, n)
		}
		best = cheaper(best, needles)
	}
	return best
}

func cheaper(a, b []needle) []needle {
	if cost(b) < cost(a) {
		return b
	}
	return a
}

// cost estimates the work for each byte searched, in stops at an anchor. A line
// that goes to the regular expression is worth some hundred of those.
func cost(needles []needle) (total float64) {
	if needles == nil {
		return math.Inf(1)
	}
	for _, n := range needles {
		chance := 1.0
		for _, b := range n.text {
			chance *= min(1, 4*frequency(b)) // letters come in words, not by chance
		}
		total += 0.002 + frequency(n.anchor) + 100*chance
	}
	return total
}

// commonFirst orders bytes by how often they are in source code, roughly.
const commonFirst = " e\tt\nrnasio0cl,ud.pf/()m=1gh\"x_b2:vyAS-T{}RE4C3IO6Pw8kDNMLF5*[]B9V7UG'>;&#<\\!WH+zXY%`jq|K$JZQ?@^~"

// frequency estimates the share of a file's bytes that are b.
func frequency(b byte) float64 {
	rank := strings.IndexByte(commonFirst, b)
	if rank < 0 {
		rank = len(commonFirst)
	}
	return 0.06 * math.Pow(0.945, float64(rank))
}
