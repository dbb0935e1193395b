package instructions

import (
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

var (
	mentionPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[\s\x{a0}(*])@((?:\\ |[^\s\x{a0}])+)`) })
	listPattern    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([-*+]|\d+[.)])\s`) })
)

// imports yields what follows each @ that starts a word outside Markdown code.
func imports(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if !strings.Contains(text, "@") {
			return
		}
		for paragraph := range strings.SplitSeq(withoutCodeBlocks(text), "\n\n") {
			if !strings.Contains(paragraph, "@") {
				continue
			}
			for _, match := range mentionPattern().FindAllStringSubmatch(withoutCodeSpans(paragraph), -1) {
				if !yield(strings.ReplaceAll(match[1], `\ `, " ")) {
					return
				}
			}
		}
	}
}

// withoutCodeBlocks blanks the lines of fenced and indented code.
func withoutCodeBlocks(text string) string {
	var out strings.Builder
	var fence string
	var inParagraph, inList bool
	for line := range strings.SplitSeq(text, "\n") {
		bare := strings.TrimSpace(strings.TrimLeft(line, " \t>"))
		marks := bare[:len(bare)-len(strings.TrimLeft(bare, "`~"))]
		indented := strings.HasPrefix(line, "    ") || strings.HasPrefix(line, "\t")
		wasParagraph := inParagraph
		inParagraph = false
		switch {
		case fence != "":
			if marks == bare && strings.HasPrefix(marks, fence) {
				fence = ""
			}
		case bare == "", indented && !wasParagraph && !inList:
		case len(marks) >= 3 && !strings.Contains(bare[len(marks):], "`"):
			fence = marks
		default:
			inParagraph = true
			inList = listPattern().MatchString(bare) || inList && (line[0] == ' ' || line[0] == '\t' || wasParagraph)
			out.WriteString(line)
		}
		out.WriteByte('\n')
	}
	return out.String()
}

// withoutCodeSpans drops what lies between equal runs of backticks.
func withoutCodeSpans(paragraph string) string {
	var out strings.Builder
	for {
		start := strings.IndexByte(paragraph, '`')
		if start < 0 {
			return out.String() + paragraph
		}
		out.WriteString(paragraph[:start] + " ")
		rest := strings.TrimLeft(paragraph[start:], "`")
		ticks := paragraph[start : len(paragraph)-len(rest)]
		if _, after, closed := strings.Cut(rest, ticks); closed {
			rest = after
		}
		paragraph = rest
	}
}

// importedFile finds the file that a mention names, with or without a heading's
// anchor and the punctuation after it. Most that name none are people or packages.
func importedFile(dir, userHome, mention string) (path string, ok bool) {
	if rest, inHome := strings.CutPrefix(mention, "~/"); inHome {
		mention = userHome + "/" + rest
	} else if !filepath.IsAbs(mention) {
		mention = dir + "/" + mention
	}
	bare := strings.TrimRight(mention, `.,;:!?)*"'`)
	for _, path := range []string{mention, bare, bare[:max(0, strings.LastIndexByte(bare, '#'))]} {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return path, true
		}
	}
	return "", false
}
