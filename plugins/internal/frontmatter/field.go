package frontmatter

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// A Field is a key and its value. Its errors name the key, but not the place.
type Field struct {
	Key  string
	Line int // in the file, from 1

	lines []string   // the value as written; nil inside a map
	node  *yaml.Node // nil if the value is plain text, or not YAML
	top   int        // the Line of the top-level field, which node's lines count from
}

func (f *Field) parse() {
	f.top = f.Line
	text := strings.Join(f.lines, "\n")
	// Most values are a line of words, bare or in quotes, and need no parser. Start-up reads hundreds.
	if text != "" && unicode.IsLetter(rune(text[0])) && !strings.ContainsAny(text, "\n#") && !strings.EqualFold(text, "null") {
		return
	}
	if words, err := strconv.Unquote(text); err == nil && text == `"`+words+`"` {
		f.node = &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: words}
		return
	}
	var doc yaml.Node
	if yaml.Unmarshal([]byte("k: "+text), &doc) == nil && len(doc.Content[0].Content) == 2 {
		f.node = doc.Content[0].Content[1]
	}
}

// Is reports whether the field has one of the keys. Case, "-" and "_" do not
// count, so max_turns is maxTurns.
func (f Field) Is(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return fold(key) == fold(f.Key) })
}

// Resembles reports whether the field's key is one slip of the finger from key.
func (f Field) Resembles(key string) bool {
	return levenshtein.ComputeDistance(fold(key), fold(f.Key)) == 1
}

func fold(key string) string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(key, "_", ""), "-", ""))
}

// IsMap reports whether the value is a YAML map.
func (f Field) IsMap() bool { return f.is(yaml.MappingNode) }

// IsEmpty reports whether the key has no value at all. An empty list is a value.
func (f Field) IsEmpty() bool { return !f.IsMap() && !f.is(yaml.SequenceNode) && f.Text() == "" }

func (f Field) is(kind yaml.Kind) bool { return f.node != nil && f.node.Kind == kind }

// Text is the value if that is a YAML scalar, and else what was written.
func (f Field) Text() string {
	switch {
	case !f.is(yaml.ScalarNode):
		return strings.TrimSpace(strings.Join(f.lines, "\n"))
	case f.node.Tag == "!!null":
		return ""
	}
	return strings.TrimSpace(f.node.Value)
}

// Bool reads true, false, yes, no, on or off.
func (f Field) Bool() (bool, error) {
	switch strings.ToLower(f.Text()) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, f.mustBe("true or false")
}

// Int reads a whole number.
func (f Field) Int() (int, error) {
	n, err := strconv.Atoi(f.Text())
	if err != nil {
		return 0, f.mustBe("a whole number")
	}
	return n, nil
}

// List reads a YAML list, or names that commas or spaces divide. Parentheses
// hold an item together, as in "Bash(git add *), Read".
func (f Field) List() ([]string, error) {
	text := f.Text()
	if f.is(yaml.SequenceNode) {
		var items []string
		for _, item := range f.node.Content {
			if item.Kind != yaml.ScalarNode {
				return nil, f.mustBe("a list of names")
			}
			items = append(items, item.Value)
		}
		text = strings.Join(items, ",")
	}
	items, ok := splitList(text)
	if !ok || f.IsMap() {
		return nil, f.mustBe("a list of names")
	}
	return items, nil
}

// splitList fails on what is left of broken YAML, such as brackets.
func splitList(text string) (items []string, ok bool) {
	start, depth, ok := 0, 0, true
	for i, r := range text + "," {
		switch {
		case r == '(':
			depth++
		case r == ')':
			depth--
			ok = ok && depth >= 0
		case depth > 0:
		case strings.ContainsRune("[]{}", r):
			ok = false
		case r == ',' || unicode.IsSpace(r):
			if item := strings.Trim(text[start:i], `"'`); item != "" {
				items = append(items, item)
				ok = ok && item != "-" && !strings.HasSuffix(item, ":")
			}
			start = i + len(string(r))
		}
	}
	return items, ok && depth == 0
}

// Map returns a YAML map's fields, in order.
func (f Field) Map() ([]Field, error) {
	if !f.IsMap() {
		return nil, f.mustBe("a YAML map")
	}
	var fields []Field
	for pair := range slices.Chunk(f.node.Content, 2) {
		fields = append(fields, Field{Key: pair[0].Value, Line: f.top + pair[0].Line - 1, node: pair[1], top: f.top})
	}
	return fields, nil
}

// Swallowed returns the line at which f's value holds what was meant as a field
// with one of the keys, but is indented or lacks its colon. It is 0 if there is
// none. A reader of restrictions must not pass over such a line.
func (f Field) Swallowed(keys ...string) int {
	if f.node != nil && (f.node.Kind != yaml.ScalarNode || f.node.Style != 0) {
		return 0
	}
	for i, line := range f.lines {
		line = strings.TrimLeft(line, " -")
		end := strings.IndexAny(line, ":=")
		if end < 0 && f.lines[i] == line {
			end = strings.IndexByte(line, ' ')
		}
		if end > 0 && (i > 0 || f.Key == "") && (Field{Key: strings.TrimSpace(line[:end])}).Is(keys...) {
			return f.Line + i
		}
	}
	return 0
}

func (f Field) mustBe(want string) error { return fmt.Errorf("%s must be %s", f.Key, want) }

// Quote writes text as a value on one line, which Text reads back.
func Quote(text string) string { return strconv.Quote(strings.ToValidUTF8(text, "\uFFFD")) }
