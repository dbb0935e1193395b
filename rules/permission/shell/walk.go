package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Bounds on the work that one command line may cause.
const (
	maxBytes    = 128 << 10 // as much as Linux passes in one argument
	maxCommands = 2000
	maxDepth    = 12
	maxDirs     = 16
)

const digits = "0123456789"

// A walker goes through a command line in the order that the shell would.
type walker struct {
	Script
	src   string
	dirs  []string // where the shell may be by now
	depth int      // of commands that run commands

	piped *syntax.Stmt // the latest to follow a pipe
	fed   bool         // the current call is that one

	covered    bool     // inside the argument of a launcher
	optionsSet bool     // shopt may have changed what globs match
	anything   bool     // it runs a command that its text does not show
	interprets bool     // it runs code in another language, or from a file
	texts      []string // which might be that code
}

func (w *walker) unclear(why string) {
	if w.Unclear == "" {
		w.Unclear = why
	}
}

func (w *walker) giveUp(why string) {
	w.unclear(why)
	w.anything = true
}

func (w *walker) typed(node syntax.Node) string {
	end := min(int(node.End().Offset()), len(w.src))
	return w.src[min(int(node.Pos().Offset()), end):end]
}

// source walks shell code: the command line, or an argument such as eval's.
func (w *walker) source(src string) {
	if len(src) > maxBytes || strings.Contains(src, Unknown) {
		w.giveUp("it is too long, or not all known before it runs")
		return
	}
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(src), "")
	if err != nil {
		w.giveUp(err.Error())
		return
	}
	outer := w.src
	w.src = src
	w.checkSpelling(file)
	for _, stmt := range file.Stmts {
		w.stmt(stmt)
	}
	w.src = outer
}

// stmt returns where the shell may be if the statement succeeds.
func (w *walker) stmt(stmt *syntax.Stmt) (succeeded []string) {
	if len(w.Commands) > maxCommands {
		w.giveUp("it has too many parts")
		return w.dirs
	}
	before, first := w.dirs, len(w.Commands)
	expands := w.redirects(stmt)
	switch cmd := stmt.Cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		succeeded = w.callExpr(cmd, stmt == w.piped && len(stmt.Redirs) == 0)
	case *syntax.BinaryCmd:
		w.Compounds = append(w.Compounds, w.typed(cmd))
		succeeded = w.binary(cmd)
	case *syntax.Subshell:
		w.apart(cmd.Stmts...)
	case *syntax.Block, *syntax.IfClause, *syntax.TimeClause:
		w.inside(cmd)
	case *syntax.DeclClause, *syntax.TestClause, *syntax.LetClause:
		w.inside(cmd)
		w.builtin(cmd)
	default:
		w.inside(cmd)
		if !slices.Equal(w.dirs, before) { // each round of a loop starts elsewhere
			w.dirs = union(w.dirs, []string{Unknown})
			for _, c := range w.Commands[first:] {
				c.Dirs = union(c.Dirs, w.dirs)
			}
		}
	}
	if expands {
		for _, c := range w.Commands[first:] {
			c.ReadOnly = c.ReadOnly && c.Spellings == nil
		}
	}
	if stmt.Background {
		w.dirs = before
	}
	if succeeded == nil || stmt.Negated || stmt.Background {
		return w.dirs
	}
	return succeeded
}

func (w *walker) binary(cmd *syntax.BinaryCmd) (succeeded []string) {
	switch cmd.Op {
	case syntax.AndStmt:
		succeeded = w.stmt(cmd.X)
		either := w.dirs
		w.dirs = succeeded
		succeeded = w.stmt(cmd.Y)
		w.dirs = union(either, w.dirs)
	case syntax.OrStmt:
		w.stmt(cmd.X)
		w.stmt(cmd.Y)
	default:
		w.apart(cmd.X)
		w.piped = cmd.Y
		w.apart(cmd.Y)
	}
	return succeeded
}

// apart walks statements that run in a shell of their own.
func (w *walker) apart(stmts ...*syntax.Stmt) {
	before := w.dirs
	for _, stmt := range stmts {
		w.stmt(stmt)
	}
	w.dirs = before
}

// inside walks all the statements below node, and reports whether it expands
// anything outside them.
func (w *walker) inside(node syntax.Node) (expands bool) {
	syntax.Walk(node, func(node syntax.Node) bool {
		w.checkSyntax(node)
		switch node := node.(type) {
		case *syntax.Stmt:
			w.stmt(node)
		case *syntax.CmdSubst:
			expands = true
			w.apart(node.Stmts...)
		case *syntax.ProcSubst:
			w.apart(node.Stmts...)
		case *syntax.ParamExp:
			expands = true
			return true
		default:
			return true
		}
		return false
	})
	return expands
}

func (w *walker) callExpr(cmd *syntax.CallExpr, fed bool) (succeeded []string) {
	w.inside(cmd)
	w.fed = fed
	var assigns, args []Word
	for _, assign := range cmd.Assigns {
		word := Word{Text: w.typed(assign), typed: w.typed(assign)}
		if assign.Value != nil {
			word.Text = assign.Name.Value + "=" + w.word(assign.Value, w.typed(assign.Value)).Text
		}
		w.optionsSet = w.optionsSet || assign.Name.Value == "GLOBIGNORE"
		assigns = append(assigns, word)
	}
	for _, arg := range cmd.Args {
		args = w.words(args, arg)
	}
	if len(args) > 0 {
		return w.call(assigns, args)
	}
	if len(assigns) == 0 { // only empty braces
		return nil
	}
	c := w.add(assigns)
	c.mention(assigns...)
	c.ReadOnly = !slices.ContainsFunc(cmd.Assigns, func(a *syntax.Assign) bool { return mayBeExported(a.Name.Value) })
	c.Covered = c.Covered || c.ReadOnly
	return nil
}

// mayBeExported reports whether setting a variable might change what programs do.
func mayBeExported(name string) bool {
	return strings.Contains(name, "_") || name != strings.ToLower(name)
}

// builtin adds a command that has a grammar of its own, such as export.
func (w *walker) builtin(cmd syntax.Command) {
	typed := w.typed(cmd)
	w.interprets = true
	w.add([]Word{{Text: typed, typed: typed}})
}

// add starts a command that is not known to be read-only.
func (w *walker) add(words []Word) *Command {
	c := &Command{Spellings: []string{join(words, asTyped)}, Dirs: w.dirs, Covered: w.covered}
	// A program named "ls x/y" must not pass for ls.
	if plain := join(words, unquoted); plain != c.Spellings[0] && !strings.Contains(words[0].Text, " ") {
		c.Spellings = append(c.Spellings, plain)
	}
	w.Commands = append(w.Commands, c)
	return c
}

// redirects reports whether they feed the statement something expanded.
func (w *walker) redirects(stmt *syntax.Stmt) (expands bool) {
	if len(stmt.Redirs) == 0 {
		return false
	}
	c := &Command{ReadOnly: true, Dirs: w.dirs, Covered: w.covered}
	for _, redirect := range stmt.Redirs {
		expands = w.inside(redirect) || expands
		for _, target := range w.words(nil, redirect.Word) {
			duplicates := redirect.Op == syntax.DplIn || redirect.Op == syntax.DplOut
			switch {
			case redirect.Hdoc != nil:
				w.texts = append(w.texts, w.typed(redirect.Hdoc))
			case redirect.Op == syntax.WordHdoc, redirect.Op == syntax.Hdoc, redirect.Op == syntax.DashHdoc:
				w.texts = append(w.texts, target.Text)
			case duplicates && strings.Trim(strings.TrimSuffix(target.Text, "-"), digits) == "":
			case strings.HasPrefix(target.Text, "/dev/tcp/"), strings.HasPrefix(target.Text, "/dev/udp/"):
				w.unclear("it opens a network connection")
			case redirect.Op == syntax.RdrIn:
				c.touch(target, Read)
			case redirect.Op == syntax.RdrInOut:
				c.touch(target, Read)
				c.touch(target, Redirect)
			default:
				c.touch(target, Redirect)
			}
		}
	}
	if len(c.Paths) > 0 {
		w.Commands = append(w.Commands, c)
		w.Compounds = append(w.Compounds, w.typed(stmt))
		if call, ok := stmt.Cmd.(*syntax.CallExpr); ok { // echo may be writing a script
			_, args, _ := strings.Cut(w.typed(call), " ")
			w.texts = append(w.texts, args)
		}
	}
	return expands
}

// enter returns where dirs lead by way of dir. The shell takes ".." by name and
// the system by links, so both are kept.
func enter(dirs []string, dir Word) (entered []string) {
	if !dir.Known() || dir.Glob != "" || dir.Text == "-" {
		return []string{Unknown}
	}
	for _, from := range dirs {
		to := dir.Text
		if !IsAbs(to) {
			to = from + "/" + to
		}
		entered = union(entered, []string{to})
		if start, rest, ok := strings.Cut(to, "/"); ok && strings.Contains(rest, "..") {
			entered = union(entered, []string{start + "/" + path.Clean(rest)})
		}
	}
	return entered
}

// IsAbs reports whether a path starts at the root or at the home folder.
func IsAbs(path string) bool {
	return path == "~" || strings.HasPrefix(path, "/") || strings.HasPrefix(path, "~/")
}

func union(a, b []string) []string {
	for _, dir := range b {
		if len(a) >= maxDirs {
			dir = Unknown
		}
		if !slices.Contains(a, dir) {
			a = append(slices.Clip(a), dir)
		}
	}
	return a
}
