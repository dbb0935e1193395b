package userjson

import (
	"fmt"
	"strings"
	"text/scanner"
)

// maxDepth keeps hujson, which recurses without a limit, from overflowing the stack.
const maxDepth = 100

// checkDepth relies on JSON's strings and comments ending where Go's do.
func checkDepth(path, text string) error {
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
			return nil
		}
	}
	return fmt.Errorf("%s:%d: values may be nested only %d deep", path, s.Line, maxDepth)
}
