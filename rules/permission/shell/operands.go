package shell

import (
	"path"
	"slices"
	"strings"
)

// applyOperands ends a call whose options have all been read.
func (c *call) applyOperands() {
	kinds, operands := c.kinds(), c.operands
	last := kinds[len(kinds)-1]
	if c.traits["copies"] {
		operands = c.copy(operands)
	}
	if strings.HasPrefix(c.name, "git ") {
		c.Git = &Git{Content: last == "patch" || last == "changes", Changes: last == "changes", Objects: c.name == "git show", Dashes: c.dashes >= 0}
	}
	for i, operand := range operands {
		kind := kinds[min(i, len(kinds)-1)]
		switch {
		case i == 0 && len(kinds) == len(c.program.operands) && kind == "text":
			c.checkFirst(operand)
		case kind != "rev" && kind != "patch" && kind != "changes":
			c.apply(kind, operand)
		case c.dashes >= 0 && i >= c.dashes:
			c.Git.Paths = append(c.Git.Paths, operand)
		default:
			c.Git.Operands = append(c.Git.Operands, operand)
		}
	}
	if len(operands) < len(kinds) {
		c.applyMissing(kinds[len(operands)])
	}
	c.narrowTrees()
}

// applyMissing gives an operand that was left out its default.
func (c *call) applyMissing(kind kind) {
	switch {
	case c.traits["filters"] && c.fed && kind != "name":
	case c.traits["here"] && kind != "file" && kind != "text":
		c.apply(kind, Word{Text: "."})
	case kind == "dir":
		c.apply(kind, Word{Text: "~"})
	case kind == "source" && !c.unsure:
		c.apply(kind, Word{Text: pipe})
	case kind == "source":
		c.ReadOnly = false
		c.anything = c.anything || !strings.HasSuffix(c.Spellings[0], " --version")
	case kind == "sub" || kind == "command" || kind == "script" || kind == "code":
		c.ReadOnly = false
	}
}

// apply notes what the call does with an operand, or with an option's value.
func (c *call) apply(kind kind, word Word) {
	switch kind {
	case "text":
		if word.Glob != "" {
			c.touch(word, List)
		}
	case "first":
		c.effects = append(c.effects, "given")
		c.checkFirst(word)
	case "only":
		c.only = append(c.only, word.Text)
	case "into":
		c.into = []Word{word}
	case "blank":
		c.blank = word.Text
	case "name":
		c.touch(word, List)
	case "file":
		c.touch(word, Read)
	case "tree":
		c.touch(word, ReadTree)
	case "linked":
		c.touch(word, ReadLinked)
	case "dir":
		c.move(word)
	default:
		c.ReadOnly, c.wraps = false, false
		c.act(kind, word)
	}
}

func (c *call) act(kind kind, word Word) {
	switch kind {
	case "write":
		c.touch(word, Write)
	case "erase":
		c.touch(word, Erase)
	case "script":
		c.within(func() { c.source(word.Text) })
	case "source":
		c.anything = c.anything || !word.Known() || word.Text == "-" || strings.HasPrefix(word.Text, "/dev/") || strings.HasPrefix(word.Text, "/proc/")
		c.runsCode()
		c.mention(word)
	case "code":
		c.runsCode(word)
		c.mention(word)
	default:
		c.mention(word)
	}
}

// checkFirst looks at a pattern, a format or a small program.
func (c *call) checkFirst(word Word) {
	if word.Glob != "" && !c.traits["plain"] { // it may become operands too
		c.touch(word, Read)
		c.ReadOnly = false
	}
	c.apply("text", word)
	if c.first != nil && !c.first(word.Text) {
		c.runsCode(word)
	}
}

// move makes the call run in another folder, and the shell too if it is cd.
func (c *call) move(dir Word) {
	c.Dirs = enter(c.Dirs, dir)
	c.touch(Word{Text: "."}, List)
	if c.name == "cd" || c.name == "pushd" {
		c.dirs = union(c.dirs, c.Dirs)
	}
	if c.name == "cd" && c.wraps {
		c.succeeded = c.Dirs
	}
}

// copy notes the destination, and returns the sources.
func (c *call) copy(operands []Word) []Word {
	if last := len(operands) - 1; c.into == nil && last > 0 {
		c.into, operands = operands[last:], operands[:last]
	}
	for _, into := range c.into {
		c.apply("write", into)
		for _, source := range operands {
			c.apply("write", Word{Text: into.Text + "/" + path.Base(source.Text)})
		}
	}
	return operands
}

// narrowTrees applies globs such as grep's --include, if they are all plain.
func (c *call) narrowTrees() {
	plain := !slices.ContainsFunc(c.only, func(glob string) bool { return strings.ContainsAny(glob, `/![\`+Unknown) })
	if plain && !c.unsure && !slices.Contains(c.effects, "all") {
		for i := range c.Paths {
			c.Paths[i].Only = c.only
		}
	}
}

func (c *Command) touch(word Word, use Use) {
	switch word.Text {
	case "", "/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr":
	case "-":
		if use >= Write {
			c.Paths = append(c.Paths, Path{Word: word, Use: use})
		}
	default:
		c.Paths = append(c.Paths, Path{Word: word, Use: use})
	}
}

// mention notes words that may be paths, also after "=" or "@" as in curl's.
func (c *Command) mention(words ...Word) {
	for _, word := range words {
		c.touch(word, Mention)
		if at := strings.LastIndexAny(word.Text, "=@"); at >= 0 {
			use := Mention
			if word.Text[:at] == "of" { // dd's output
				use = Write
			}
			c.touch(Word{Text: word.Text[at+1:]}, use)
		}
	}
}
