// Package shell says what a bash command line would run, read and write, as far
// as its text shows. It never looks at the file system.
package shell

import (
	"slices"
	"strings"
)

// Unknown stands in a text for whatever the shell will put there, such as a
// variable's value. No argument can hold this character.
const Unknown = "\x00"

// A Script is what a command line does.
type Script struct {
	// Commands are all that may run, inside substitutions and other commands too.
	Commands []*Command
	// Compounds are its lists, pipelines and redirected commands, as typed.
	Compounds []string
	// Unclear, if not empty, says why Commands may not be the whole truth.
	Unclear string
	// Hidden are texts that may be run in ways that Commands do not show, as a
	// string in a Python program may. Just [Unknown] means anything at all.
	Hidden []string
}

// A Command is one run of a program, or the redirects of one statement.
type Command struct {
	// Spellings are the command as typed, and then without its quotes.
	Spellings []string
	// Aliases add the ways to see through it: without variables set before it,
	// the program's folder, or options before a subcommand.
	Aliases []string
	// Routine, if set, is a prefix such as "go test" that is as safe to allow
	// with any arguments as with these.
	Routine string
	// ReadOnly is set if it does no more than its Paths and Git say.
	ReadOnly bool
	// Covered is set if it needs no approval of its own, since it only wraps
	// another command or runs as the argument of one such as sudo.
	Covered bool
	// Dirs are the folders that it may run in, relative to the first.
	Dirs  []string
	Paths []Path
	Git   *Git
	// Globs are the arguments that become options if a file's name starts with "-".
	Globs []Word
}

// A Path is an argument that names a file or folder.
type Path struct {
	Word
	Use Use
	// Only, if set, are globs for the names of the files in a tree that are read.
	Only []string
}

// A Use is what a command does with a path.
type Use int

// Uses.
const (
	Mention    Use = iota // not known: it may not even be a path
	List                  // sees names and sizes
	Read                  // sees a file's content
	ReadTree              // and that of all files below it
	ReadLinked            // and of those that links there lead to
	Write
	Erase    // changes it and all below it
	Redirect // the shell writes it
)

// Git is what a git command takes from the repository.
type Git struct {
	// Operands are revisions or paths. If there are Dashes, they are revisions
	// and the Paths follow.
	Operands, Paths []Word
	Dashes          bool
	// Content is set if it prints what tracked files hold, and Changes if those
	// are only the files with uncommitted changes unless a revision is named.
	Content, Changes bool
	// Objects is set if an operand such as HEAD:go.mod selects just that file.
	Objects bool
}

// Writes reports whether the script may change anything.
func (s *Script) Writes() bool {
	return s.Unclear != "" || slices.ContainsFunc(s.Commands, func(c *Command) bool {
		return !c.ReadOnly || slices.ContainsFunc(c.Paths, func(p Path) bool { return p.Use >= Write })
	})
}

// Analyze reads a command line. What it cannot read is Unclear.
func Analyze(line string) *Script {
	w := &walker{dirs: []string{"."}}
	w.source(line)
	switch {
	case w.anything:
		w.Hidden = []string{Unknown}
	case w.Unclear != "":
		w.Hidden = phrases(append(w.texts, line))
	case w.interprets:
		w.Hidden = phrases(w.texts)
	}
	return &w.Script
}

// phrases cuts texts wherever a command might start or end in some language.
func phrases(texts []string) (found []string) {
	for _, text := range texts {
		for phrase := range strings.FieldsFuncSeq(strings.ReplaceAll(text, "\\\n", ""), endsPhrase) {
			if words := strings.Fields(phrase); len(words) > 0 {
				words[0] = baseName(words[0])
				found = append(found, strings.Join(words, " "))
			}
		}
	}
	return found
}

func endsPhrase(r rune) bool { return strings.ContainsRune("\n\r;&|(){}[]<>`'\"\\,!="+Unknown, r) }

// baseName is in lower case, since macOS finds a program by either.
func baseName(program string) string {
	return strings.ToLower(program[strings.LastIndexByte(program, '/')+1:])
}
