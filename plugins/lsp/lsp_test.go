package lsp_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

type args = scripted.Args

var call = scripted.Call

// A step is a call, what its result must hold and, after a "!", what it must not.
type step struct {
	reply scripted.Reply
	want  []string
}

func lsp(action, file string, more args, want ...string) step {
	all := args{"action": action, "file": file}
	for name, value := range more {
		all[name] = value
	}
	return step{call("lsp", all), want}
}

func play(t *testing.T, w *e2e.World, steps ...step) {
	t.Helper()
	for _, s := range steps {
		w.Model.Add(s.reply)
	}
	w.Model.Add(scripted.Say("ok"))
	w.Headless("go", "--permission-mode", "acceptEdits", "--disallowedTools", "Read(secret.go)")
	for i, s := range steps {
		text := w.Model.Requests()[i+1].LastResult().Text
		for _, want := range s.want {
			if part, banned := strings.CutPrefix(want, "!"); strings.Contains(text, part) == banned {
				t.Errorf("%s: want %q in:\n%s", s.reply.Calls[0].Arguments, want, text)
			}
		}
	}
}

func goProject(t *testing.T) *e2e.World {
	w := e2e.New(t)
	w.Env["GOPROXY"] = "off"
	w.Write("~/.config/go/telemetry/mode", "off")
	w.Write("go.mod", "module example.com/m\n\ngo 1.22\n")
	w.Write("a.go", "package m\n\n// Greet says hello.\nfunc Greet(name string) string { return name }\n\ntype T struct{}\n\n// Run runs.\nfunc (*T) Run() {}\n")
	w.Write("é b.go", "\uFEFFpackage m\r\n\r\nvar _, B string = \"😀😀😀😀\", Greet(\"b\")\r\n")
	w.Write("secret.go", "package m\n\nvar S = Greet(\"HIDDEN\")\n")
	return w
}

func TestGopls(t *testing.T) {
	t.Parallel()
	e2e.Need(t, "gopls")
	w := goProject(t)
	w.Commit()
	play(t, w,
		lsp("diagnostics", "*", nil, "No file has changed"),
		lsp("diagnostics", "é b.go", nil, "No problems in é b.go"),
		lsp("symbols", "a.go", nil, "4: function Greet", "6: struct T"),
		lsp("definition", "é b.go", args{"symbol": "Greet", "line": 3}, "a.go:4: func Greet"),
		lsp("references", "a.go", args{"symbol": "Greet"}, "é b.go:3", "!secret", "!HIDDEN"),
		lsp("hover", "a.go", args{"symbol": "T.Run"}, "Run runs."),
		lsp("hover", "a.go", args{"line": 4, "column": 7}, "Greet says hello."),
		lsp("hover", "a.go", args{"line": 4, "symbol": "Nope"}, `line 4 has no "Nope"`),
		step{reply: scripted.Read("a.go")},
		step{reply: scripted.Write("a.go", "package m\n\nfunc Greet(string) int { return missing }\n")},
		step{reply: scripted.Write("notes.txt", "x")},
		lsp("diagnostics", "é b.go", nil, "é b.go:3:", "error: cannot use Greet"),
		lsp("diagnostics", "*", nil, "a.go:3:33: error: undefined: missing", "NOT CHECKED: notes.txt"),
	)
}

func TestAstGrep(t *testing.T) {
	t.Parallel()
	e2e.Need(t, "ast-grep")
	w := goProject(t)
	w.Write("sgconfig.yml", "customLanguages: {x: {libraryPath: x.so, extensions: [x]}}\nruleDirs: []\n")
	play(t, w,
		step{call("ast_grep", args{"pattern": "func $F($$$) string { $$$ }", "lang": "go"}), []string{"a.go:4: func Greet"}},
		step{call("ast_grep", args{"pattern": "var $S = $V", "lang": "go"}), []string{"No matches", "!HIDDEN"}},
		step{call("ast_grep", args{"pattern": "-x", "lang": "klingon"}), []string{"klingon", "!No matches"}},
		step{call("ast_grep", args{"pattern": "x", "path": "nowhere"}), []string{"there is no nowhere"}},
	)
}

func TestWhatWasNotCheckedNeverReadsAsClean(t *testing.T) {
	t.Parallel()
	w := goProject(t)
	w.Env["PATH"] = w.Path("~/bin")
	w.Write("~/bin/crasher", "#!/bin/sh\necho out of memory >&2\n")
	w.Write("~/bin/rust-analyzer", "#!/bin/sh\n: > ran\n")
	w.Settings(`{"lsp": {"own": {"command": ["crasher"], "extensions": [".own"]}}}`)
	for _, name := range []string{"a.own", "a.txt", "a.rs"} {
		w.Write(name, "x")
	}
	const clean = "!No problems"
	play(t, w,
		lsp("diagnostics", "a.go", nil, "NOT CHECKED", "go install golang.org/x/tools/gopls", clean),
		lsp("diagnostics", "a.own", nil, "NOT CHECKED", "out of memory", clean),
		lsp("diagnostics", "a.txt", nil, "NOT CHECKED", "no language server", clean),
		lsp("diagnostics", "a.rs", nil, "NOT CHECKED", "verboo trust", clean),
		lsp("diagnostics", "gone.go", nil, "not a file"),
		step{call("ast_grep", args{"pattern": "x"}), []string{"npm install -g @ast-grep/cli"}},
	)
	if w.Exists("ran") {
		t.Error("a server that runs the project's code was started without trust")
	}
}

func TestGoplsThatCannotLoadAFileNeverCallsItClean(t *testing.T) {
	t.Parallel()
	gopls := e2e.Need(t, "gopls")
	const broken = "package m\n\nvar X = missing\n"
	for name, arrange := range map[string]func(*e2e.World){
		"no go":      func(w *e2e.World) { w.Env["PATH"] = filepath.Dir(gopls) + ":/nowhere" },
		"bad go.mod": func(w *e2e.World) { w.Write("go.mod", "modul m\n") },
		"own module": func(w *e2e.World) { w.Write("sub/go.mod", "module example.com/sub\n\ngo 1.22\n") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := goProject(t)
			w.Write("sub/x.go", broken)
			arrange(w)
			play(t, w, lsp("diagnostics", "sub/x.go", nil, "sub/x.go", "!No problems"))
		})
	}
}
