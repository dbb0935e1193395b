package shell

import (
	_ "embed"
	"regexp"
	"strings"
	"sync"
)

//go:embed programs.txt
var programsText string

// A kind is what an operand or an option's value is; programs.txt lists them.
type kind string

// A program is one entry of programs.txt.
type program struct {
	operands []kind
	options  map[string]option
	traits   map[string]bool
	// first reports whether the first operand is harmless.
	first func(string) bool
}

// An option takes a value if it has a kind for it, and may have an effect on the operands.
type option struct{ value, effect kind }

// programs holds each entry by its names, and reads it on first use.
var programs = sync.OnceValue(func() map[string]func() *program {
	all := map[string]func() *program{}
	for line := range strings.Lines(strings.ReplaceAll(programsText, "\n\t", " ")) {
		if names, entry, ok := strings.Cut(line, ": "); ok && line[0] != '#' {
			read := sync.OnceValue(func() *program { return readProgram(entry) })
			for name := range strings.SplitSeq(names, ", ") {
				all[name] = read
			}
		}
	}
	return all
})

func lookUp(name string) *program {
	if read, ok := programs()[name]; ok {
		return read()
	}
	return &program{operands: []kind{"other"}, traits: map[string]bool{"acts": true}}
}

func readProgram(entry string) *program {
	p := &program{options: map[string]option{}, traits: map[string]bool{}}
	for field := range strings.FieldsSeq(entry) {
		switch field[0] {
		case '@':
			p.traits[field[1:]] = true
		case '~', '!':
			expression := regexp.MustCompile(field[1:])
			p.first = func(text string) bool { return expression.MatchString(text) == (field[0] == '~') }
		case '-':
			p.addOptions(field)
		default:
			p.operands = append(p.operands, kind(field))
		}
	}
	if p.operands == nil {
		p.operands = []kind{"other"}
	}
	return p
}

func (p *program) addOptions(field string) {
	field, effect, _ := strings.Cut(field, "+")
	names, value, takesValue := strings.Cut(field, "=")
	if takesValue && value == "" {
		value = "text"
	}
	o := option{kind(value), kind(effect)}
	for name := range strings.SplitSeq(names, ",") {
		if p.traits["words"] || strings.HasPrefix(name, "--") {
			p.options[name] = o
			continue
		}
		for _, letter := range strings.ReplaceAll(name[1:], "#", digits) {
			p.options["-"+string(letter)] = o
		}
	}
}

// option looks a name up. Programs take a long option by its start too, so that
// finds the option without making it known.
func (p *program) option(name string) (o option, known bool) {
	if o, known = p.options[name]; known || !strings.HasPrefix(name, "--") {
		return o, known
	}
	match := ""
	for full := range p.options {
		if strings.HasPrefix(full, name) && (match == "" || full < match) {
			match = full
		}
	}
	return p.options[match], false
}
