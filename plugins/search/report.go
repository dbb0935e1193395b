package search

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/internal/workfile"
)

const (
	defaultEntries = 250
	maxLine        = 500
	maxContext     = 1000
)

// A report is one page of Grep's output. Its entries are lines, which offset and
// head_limit count as tail and head would.
type report struct {
	matcher       *matcher
	source        source
	mode, cwd     string
	numbers       bool
	before, after int
	offset, limit int

	text    strings.Builder
	entries int // those before offset too
	full    bool
}

func newReport(in grepInput, m *matcher, cwd string) (*report, error) {
	r := &report{
		matcher: m, mode: in.Mode, cwd: cwd, numbers: in.Numbers == nil || *in.Numbers,
		before: min(cmp.Or(in.Before, in.Around), maxContext), after: cmp.Or(in.After, in.Around),
		offset: in.Offset, limit: defaultEntries,
	}
	if in.Limit != nil {
		r.limit = cmp.Or(*in.Limit, math.MaxInt)
	}
	if min(r.before, r.after, r.offset, r.limit) < 0 {
		return nil, errors.New("-A, -B, -C, head_limit and offset cannot be negative")
	}
	if r.mode == "" && r.before+r.after != 0 {
		r.mode = "content"
	}
	return r, nil
}

func (r *report) entry(format string, args ...any) {
	if r.full = r.entries-r.offset >= r.limit || r.text.Len() > workfile.MaxResult; r.full {
		return
	}
	r.entries++
	if r.entries > r.offset {
		fmt.Fprintf(&r.text, format+"\n", args...)
	}
}

func (r *report) note() string {
	switch {
	case r.full:
		return fmt.Sprintf("More results follow. Narrow the search, or continue with offset=%d.", r.entries)
	case r.entries == 0:
		return "No matches."
	case r.entries <= r.offset:
		return fmt.Sprintf("The results end after %s, before the offset.", prose.Count(r.entries, "line"))
	}
	return ""
}

func (r *report) add(ctx context.Context, path string) error {
	name, _ := pathname.Below(r.cwd, path)
	if r.mode == "content" {
		return r.addLines(ctx, path, name)
	}
	limit := 1
	if r.mode == "count" {
		limit = math.MaxInt
	}
	count, err := r.matcher.count(ctx, &r.source, anywhere, path, limit)
	if count > 0 && r.mode == "count" {
		r.entry("%s:%d", name, count)
	} else if count > 0 {
		r.entry("%s", name)
	}
	return err
}

func (r *report) addLines(ctx context.Context, path, name string) error {
	var number, printed, owed int // owed are lines of context after a match
	var earlier []string          // the lines that would be context before a match
	show := func(number int, separator byte, line string) {
		if r.before+r.after > 0 && r.entries > 0 && (printed == 0 || number > printed+1) {
			r.entry("--")
		}
		printed = number
		if r.numbers {
			r.entry("%s%c%d%c%s", name, separator, number, separator, line)
		} else {
			r.entry("%s%c%s", name, separator, line)
		}
	}
	return r.source.read(ctx, anywhere, path, r.matcher.multiline, func(block []byte) bool {
		matches := slices.Collect(r.matcher.lines(block))
		for at := 0; at < len(block) && !r.full; {
			line, next := lineAt(block, at)
			number++
			switch {
			case len(matches) > 0 && matches[0] == at:
				for i, text := range earlier {
					show(number-len(earlier)+i, '-', text)
				}
				show(number, ':', r.shorten(line, true))
				matches, earlier, owed = matches[1:], nil, r.after
			case owed > 0:
				show(number, '-', r.shorten(line, false))
				owed--
			case r.before > 0:
				earlier = append(earlier[max(0, len(earlier)+1-r.before):], r.shorten(line, false))
			}
			at = next
		}
		return !r.full
	})
}

// shorten keeps of a long line the part around its first match.
func (r *report) shorten(line []byte, matches bool) string {
	var from int
	if len(line) > maxLine && matches {
		if match := r.matcher.re.FindIndex(line); match != nil && match[1] > maxLine {
			from = len(clip.Cut(line, max(0, match[0]-maxLine/4)))
		}
	}
	part := clip.Cut(line[from:], maxLine)
	text := string(bytes.ToValidUTF8(part, []byte(string(utf8.RuneError))))
	if from > 0 {
		text = "…" + text
	}
	if from+len(part) < len(line) {
		text += "…"
	}
	return text
}
