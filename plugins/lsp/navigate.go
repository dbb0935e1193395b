package lsp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/internal/usertext"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// navigate answers every action but diagnostics.
func navigate(ctx context.Context, call *sdk.Call, s *server, d *document, q query) (string, error) {
	var symbols []symbol
	if q.Action == "symbols" || q.Line == 0 {
		if err := ask(ctx, s, "textDocument/documentSymbol", d.params(nil), &symbols); err != nil {
			return "", err
		}
	}
	if q.Action == "symbols" {
		return cmp.Or(fit(outline(symbols, "")), "No symbols."), nil
	}
	at, err := d.locate(q, symbols)
	if err != nil {
		return "", err
	}
	params := d.params(&at)
	if q.Action == "references" {
		params.Context = json.RawMessage(`{"includeDeclaration":true}`)
	}
	var answer json.RawMessage
	if err := ask(ctx, s, "textDocument/"+q.Action, params, &answer); err != nil {
		return "", err
	}
	var text string
	if q.Action == "hover" {
		text = fit(strings.Split(hoverText(answer), "\n"))
	} else if text, err = places(ctx, call, answer); err != nil {
		return "", err
	}
	return cmp.Or(text, fmt.Sprintf("Nothing found for line %d, column %d.", at.Line+1, at.Character+1)), nil
}

func (s symbol) start() position {
	if s.Location != nil {
		return s.Location.Range.Start
	}
	return s.Selection.Start
}

func outline(symbols []symbol, indent string) (lines []string) {
	slices.SortStableFunc(symbols, func(a, b symbol) int { return a.start().Line - b.start().Line })
	for _, s := range symbols {
		lines = append(lines, strings.TrimRight(fmt.Sprintf("%s%d: %s %s %s", indent, s.start().Line+1, nameOf(kinds, s.Kind), s.Name, s.Detail), " "))
		lines = append(lines, outline(s.Children, indent+"  ")...)
	}
	return lines
}

// locate finds the place that a query means. With no line, that is the symbol's
// declaration in the file, or else its first use.
func (d *document) locate(q query, symbols []symbol) (position, error) {
	if q.Line < 0 || q.Line > len(d.lines) {
		return position{}, fmt.Errorf("there is no line %d: the file has %d", q.Line, len(d.lines))
	}
	if q.Line > 0 && q.Column > 0 {
		runes := []rune(d.lines[q.Line-1])
		return position{q.Line - 1, utf16Length(string(runes[:min(q.Column-1, len(runes))]))}, nil
	}
	name := strings.TrimSpace(q.Symbol)
	if name == "" {
		return position{}, errors.New("point at something: give symbol, or line and column")
	}
	from, to := q.Line-1, q.Line
	if q.Line == 0 {
		from, to = 0, len(d.lines)
		if line := declaration(symbols, name); line >= 0 {
			from, name = line, name[strings.LastIndexAny(name, ".:")+1:]
		}
	}
	last := name[strings.LastIndexAny(name, ".:")+1:]
	for _, spelling := range []string{name, last} {
		pattern := regexp.MustCompile(`(?:^|[^\pL\pN_])(` + regexp.QuoteMeta(spelling) + `)(?:$|[^\pL\pN_])`)
		for number := from; number < to; number++ {
			if match := pattern.FindStringSubmatchIndex(d.lines[number]); match != nil && !isComment(d.lines[number]) {
				return position{number, utf16Length(d.lines[number][:match[3]-len(last)])}, nil
			}
		}
	}
	if q.Line > 0 {
		return position{}, fmt.Errorf("line %d has no %q: it reads %q", q.Line, name, clipLine(d.lines[from]))
	}
	return position{}, fmt.Errorf("the file has no %q", name)
}

func isComment(line string) bool {
	line = strings.TrimSpace(line)
	return slices.ContainsFunc([]string{"//", "# ", "/*", "* "}, func(mark string) bool { return strings.HasPrefix(line, mark) })
}

// declaration returns the line, from 0, at which a name is declared, or -1.
func declaration(symbols []symbol, name string) int {
	for _, s := range symbols {
		if plain := strings.NewReplacer("(", "", ")", "", "*", "").Replace(s.Name); plain == name || strings.HasSuffix(plain, "."+name) {
			return s.start().Line
		}
	}
	for _, s := range symbols {
		if line := declaration(s.Children, strings.TrimPrefix(name, s.Name+".")); line >= 0 {
			return line
		}
	}
	return -1
}

// hoverText takes the text out of a hover, whose contents have four possible shapes.
func hoverText(value json.RawMessage) string {
	var text string
	var list []json.RawMessage
	var object struct {
		Contents json.RawMessage `json:"contents"`
		Value    string          `json:"value"`
	}
	switch {
	case len(value) == 0, wire.Unmarshal(value, &text) == nil:
	case wire.Unmarshal(value, &list) == nil:
		for _, item := range list {
			text += hoverText(item) + "\n"
		}
	case wire.Unmarshal(value, &object) == nil:
		text = object.Value + hoverText(object.Contents)
	}
	return strings.TrimSpace(text)
}

// places shows one location or a list of them, each with its line if Read could show that.
func places(ctx context.Context, call *sdk.Call, answer json.RawMessage) (string, error) {
	if bytes.HasPrefix(answer, []byte("{")) {
		answer = slices.Concat([]byte("["), answer, []byte("]"))
	}
	var locations []location
	if err := wire.Unmarshal(answer, &locations); err != nil && len(answer) > 0 {
		return "", fmt.Errorf("read the server's answer: %w", err)
	}
	var hits []hit
	for _, l := range locations {
		hits = append(hits, hit{path: pathOf(l.URI), line: l.Range.Start.Line + 1})
	}
	var path string
	var lines []string
	return showHits(ctx, call, hits, func(h hit) string {
		if h.path != path {
			text, _ := usertext.Read(h.path) // the place is worth showing without its text
			path, lines = h.path, strings.Split(text, "\n")
		}
		if h.line < 1 || h.line > len(lines) {
			return ""
		}
		return lines[h.line-1]
	})
}
