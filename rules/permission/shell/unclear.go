package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// checkSpelling looks for the corners in which shells and the parser may not
// agree on where a command ends.
func (w *walker) checkSpelling(file *syntax.File) {
	if strings.Contains(w.src, "\r") {
		w.unclear("it has a carriage return")
	}
	for i := 1; i < len(w.src)-1; i++ {
		if w.src[i] == '\\' && w.src[i+1] == '\n' && w.src[i-1] != ' ' && w.src[i-1] != '\t' {
			w.unclear("it continues a line in the middle of a word")
		}
	}
	if !strings.Contains(w.src, "#") {
		return
	}
	for node := range syntax.Preorder(file) {
		if comment, ok := node.(*syntax.Comment); ok {
			at := min(int(comment.Hash.Offset()), len(w.src))
			if at > 0 && !strings.Contains(" \t\n", w.src[at-1:at]) || strings.HasSuffix(strings.TrimSpace(comment.Text), `\`) {
				w.unclear("it has a comment that may not be one")
			}
		}
	}
}

// checkSyntax looks for the parts of the language that run text as code, or that
// change what later commands mean.
func (w *walker) checkSyntax(node syntax.Node) {
	switch node := node.(type) {
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.CStyleLoop, *syntax.LetClause:
		if strings.Trim(strings.TrimPrefix(w.typed(node), "$"), digits+" +-*/%()<>=") != "" {
			w.unclear("its arithmetic evaluates variables")
		}
	case *syntax.ParamExp:
		evaluates := node.Excl || node.Index != nil || node.Slice != nil || node.Exp != nil && node.Exp.Op == syntax.OtherParamOps
		if evaluates || holdsCode(w.typed(node)) {
			w.unclear("it evaluates a variable's value")
		}
	case *syntax.Assign:
		if node.Index != nil || node.Array != nil {
			w.unclear("it sets an array")
		}
	case *syntax.DeclClause, *syntax.TestClause:
		if typed := w.typed(node); holdsCode(typed) && strings.ContainsAny(typed, `'\`) {
			w.unclear("it evaluates quoted text")
		}
	case *syntax.WordIter:
		if node.Name == nil || mayBeExported(node.Name.Value) {
			w.unclear("its loop may set a variable of the environment")
		}
	case *syntax.CaseClause:
		if strings.Contains(w.typed(node.Word), "$") {
			w.unclear("it branches on a variable")
		}
	case *syntax.FuncDecl, *syntax.CoprocClause:
		w.unclear("it defines a function or a coprocess")
	case *syntax.ExtGlob:
		w.unclear("it has an extended glob")
	case *syntax.CmdSubst:
		if node.TempFile || node.ReplyVar || strings.HasPrefix(w.typed(node), "${") || node.Backquotes && strings.Contains(w.typed(node), `\`) {
			w.unclear("it has a substitution that shells read differently")
		}
	case *syntax.SglQuoted:
		if node.Dollar && strings.Contains(node.Value, `\'`) {
			w.unclear("it has quotes that shells read differently")
		}
	case *syntax.Redirect:
		w.checkRedirect(node)
	}
}

func (w *walker) checkRedirect(node *syntax.Redirect) {
	if node.N != nil && strings.Trim(node.N.Value, digits) != "" {
		w.unclear("its redirect sets a variable")
	}
	if node.Hdoc == nil {
		return
	}
	// Inside a substitution, bash also ends a here-document at a line like "EOF)".
	end := w.word(node.Word, w.typed(node.Word)).Text
	for line := range strings.Lines(w.typed(node.Hdoc)) {
		if strings.HasPrefix(strings.TrimLeft(line, "\t"), end) && strings.ContainsAny(line, ")`") {
			w.unclear("its here-document may end early")
		}
	}
}

func holdsCode(text string) bool {
	return strings.Contains(text, "`") || strings.Contains(text, "$(") || strings.Contains(text, "<(") || strings.Contains(text, ">(")
}
