package userjson

import (
	"fmt"
	"strings"
	"text/scanner"
)

// maxDepth keeps hujson, which recurses without a limit, from overflowing the stack.
const maxDepth = 100

var errTooDeep = fmt.Errorf("values may be nested only %d deep", maxDepth)

// tooDeep finds the line that goes beyond maxDepth. It relies on JSON's strings
// and comments ending where Go's do.
func tooDeep(text string) (line int, found bool) {
	var s scanner.Scanner
	s.Init(strings.NewReader(text))
	s.Mode, s.Error = scanner.ScanStrings|scanner.ScanComments|scanner.SkipComments, func(*scanner.Scanner, string) {}
	for depth := 0; depth <= maxDepth; {
		switch s.Scan() {
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		case scanner.EOF:
			return 0, false
		}
	}
	return s.Line, true
}
