package shell

import (
	"path"
	"slices"
	"strings"
)

// A call is a command while its arguments are read against its program's entry.
type call struct {
	*Command
	*walker
	*program
	name    string // with its subcommands
	assigns []Word

	args     []Word // after name
	operands []Word
	dashes   int    // how many operands come before "--", or -1
	effects  []kind // of the options given
	only     []string
	into     []Word
	blank    string
	wraps    bool // nothing stands against taking it for the command that it runs
	unsure   bool // it has an option that its entry lacks
	// succeeded is where the shell is after the call, if that moves it.
	succeeded []string
}

// call adds the command that args run, and returns where it takes the shell.
func (w *walker) call(assigns, args []Word) (succeeded []string) {
	c := &call{Command: w.add(slices.Concat(assigns, args)), walker: w, assigns: assigns, name: baseName(args[0].Text)}
	c.mention(assigns...)
	if shifts(args[0]) || strings.Contains(c.name, Unknown) || w.depth > maxDepth {
		w.giveUp("its program is not known before it runs")
		return nil
	}
	c.alias(args[0].Text, args[1:])
	c.alias(c.name, args[1:])
	// Only the system's own program is known to do what its name says.
	dir, file := path.Split(args[0].Text)
	trusted := file == c.name && (dir == "" || dir == "/bin/" || dir == "/usr/bin/")
	c.ReadOnly = trusted && len(assigns) == 0 && !slices.ContainsFunc(args, func(arg Word) bool { return !arg.Known() })
	w.interprets = w.interprets || !trusted
	w.optionsSet = w.optionsSet || c.name == "shopt"
	c.program = lookUp(c.name)
	c.wraps = trusted
	c.read(args[1:])
	if !trusted || len(assigns) > 0 {
		c.Routine = ""
	}
	return c.succeeded
}

func (c *call) alias(program string, args []Word) {
	text := strings.TrimSuffix(program+" "+join(args, unquoted), " ")
	if !slices.Contains(c.Spellings, text) && !slices.Contains(c.Aliases, text) {
		c.Aliases = append(c.Aliases, text)
	}
}

// read sorts args into options and operands, and applies each.
func (c *call) read(args []Word) {
	c.dashes = -1
	c.ReadOnly = c.ReadOnly && !c.traits["acts"]
	c.noteCode(args)
	c.args = args
	for len(args) > 0 {
		arg := args[0]
		switch {
		case c.dashes >= 0 || c.traits["plain"] || len(arg.Text) < 2 || arg.Text[0] != '-':
			if c.handOver(args) {
				return
			}
			c.operands, args = append(c.operands, arg), args[1:]
		case arg.Text == "--" && !c.traits["words"]:
			c.dashes, args = len(c.operands), args[1:]
		default:
			args = c.readOption(arg, args[1:])
		}
		if arg.Glob != "" && !c.traits["plain"] {
			c.Globs = append(c.Globs, arg)
		}
	}
	c.applyOperands()
}

func (c *call) noteCode(args []Word) {
	if c.traits["routine"] {
		c.Routine = c.name
	}
	if c.traits["interprets"] {
		c.runsCode(args...)
	}
	if c.traits["evaluates"] && slices.ContainsFunc(args, func(arg Word) bool { return holdsCode(arg.Text) || !arg.Known() }) {
		c.unclear("it may evaluate its arguments")
	}
}

// runsCode notes that a command may start at any of words.
func (c *call) runsCode(words ...Word) {
	c.ReadOnly, c.interprets = false, true
	for i := range min(len(words), maxBraceWords) {
		c.texts = append(c.texts, join(words[i:], unquoted))
	}
}

// readOption returns the arguments that the option leaves.
func (c *call) readOption(arg Word, rest []Word) []Word {
	if arg.Glob != "" && !strings.HasPrefix(arg.Text, "--") {
		c.ReadOnly = false
	}
	if c.traits["words"] {
		return c.useOption(arg.Text, "", false, rest)
	}
	if strings.HasPrefix(arg.Text, "--") {
		name, value, attached := strings.Cut(arg.Text, "=")
		return c.useOption(name, value, attached, rest)
	}
	for i := 1; i < len(arg.Text); i++ {
		name := "-" + arg.Text[i:i+1]
		if c.options[name].value != "" {
			return c.useOption(name, arg.Text[i+1:], i+1 < len(arg.Text), rest)
		}
		if _, known := c.options[name]; !known && i == 1 && len(arg.Text) > 2 {
			c.mention(Word{Text: arg.Text[2:]})
		}
		c.useOption(name, "", false, nil)
	}
	return rest
}

func (c *call) useOption(name, text string, attached bool, rest []Word) []Word {
	o, known := c.option(name)
	value := Word{Text: text}
	if !known {
		c.ReadOnly, c.wraps, c.unsure = false, false, true
		c.mention(value)
	}
	if o.effect != "" {
		c.effects = append(c.effects, o.effect)
	}
	switch {
	case o.value == "":
		return rest
	case o.value == "command":
		end := slices.IndexFunc(rest, func(arg Word) bool { return arg.Text == ";" || arg.Text == "+" })
		if end < 0 {
			end = len(rest)
		}
		c.ReadOnly = false
		c.run(fill(rest[:end], "{}"))
		return rest[min(end+1, len(rest)):]
	case !attached && len(rest) > 0:
		value, rest = rest[0], rest[1:]
	}
	if value.Glob != "" { // it may become operands too
		c.ReadOnly = false
		c.mention(value)
	}
	if o.value == "text" && len(c.operands) > 0 && !c.traits["words"] && !attached && !c.traits["routine"] {
		c.mention(value) // BSD programs take no option after an operand
	}
	c.apply(o.value, value)
	return rest
}

// kinds returns the kinds of operands, as the options have left them.
func (c *call) kinds() []kind {
	kinds := c.program.operands
	last := len(kinds) - 1
	for _, effect := range []kind{"erase", "write", "linked", "tree", "patch", "changes", "rev", "text"} {
		if slices.Contains(c.effects, effect) {
			kinds = append(kinds[:last:last], effect)
			break
		}
	}
	switch {
	case slices.Contains(c.effects, "name"):
		return []kind{"name"}
	case slices.Contains(c.effects, "script"):
		return []kind{"script", "other"}
	case slices.Contains(c.effects, "given"):
		return kinds[min(1, last):]
	}
	return kinds
}

// handOver reports whether args, from an operand on, are a command's or a
// subcommand's, and reads them if so.
func (c *call) handOver(args []Word) bool {
	kinds := c.kinds()
	kind := kinds[min(len(c.operands), len(kinds)-1)]
	switch {
	case kind == "sub":
		c.name += " " + args[0].Text
		c.alias(c.name, args[1:])
		c.program = lookUp(c.name)
		c.effects, c.unsure = nil, false
		c.read(args[1:])
	case kind == "command":
		c.run(args)
	case kind == "script" && len(kinds) == 1:
		c.apply(kind, Word{Text: join(args, func(w Word) string { return w.Text })})
	default:
		return false
	}
	return true
}

// run adds the command that this one runs.
func (c *call) run(args []Word) {
	if slices.ContainsFunc(c.args[:len(c.args)-len(args)], shifts) && !c.traits["words"] {
		c.giveUp("its program is not known before it runs")
	}
	if c.unsure && !c.traits["words"] { // an unknown option may have taken the first word
		c.runsCode(args...)
	}
	var assigns []Word
	transparent := c.traits["wrapper"] && c.wraps
	if transparent {
		c.Covered, assigns = true, c.assigns
	} else {
		c.ReadOnly = false
	}
	for c.traits["assigns"] && len(args) > 0 && (args[0].Text == "-" || strings.Contains(args[0].Text, "=") && !args[0].splits) {
		assigns, args = append(assigns, args[0]), args[1:]
	}
	switch {
	case len(args) == 0:
		return
	case c.blank != "":
		args = fill(args, c.blank)
	case c.traits["feeds"]:
		args = append(fill(args, "{}"), Word{Text: Unknown, typed: Unknown, splits: true})
	}
	c.within(func() { c.succeeded = c.call(assigns, args) })
}

// within walks what the call runs.
func (c *call) within(walk func()) {
	covered, dirs := c.covered, c.dirs
	c.covered, c.dirs = covered || c.traits["launcher"], c.Dirs
	c.fed = false
	c.depth++
	walk()
	c.depth--
	c.covered = covered
	if c.name != "eval" && c.name != "builtin" && c.name != "command" && c.name != "trap" {
		c.dirs, c.succeeded = dirs, nil
	}
}

// shifts reports whether a word may become any number of arguments.
func shifts(word Word) bool { return word.splits || word.Glob != "" }

// fill makes blank unknown wherever args hold it.
func fill(args []Word, blank string) []Word {
	args = slices.Clone(args)
	for i := range args {
		args[i].Text = strings.ReplaceAll(args[i].Text, blank, Unknown)
	}
	return args
}
