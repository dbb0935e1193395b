package plugins_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

const module = "github.com/verboo-kernel/verboo"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func run(t *testing.T, dir string, command ...string) string {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	return string(output)
}

// need skips the test unless a command works, which shows that an example's
// libraries are installed.
func need(t *testing.T, dir string, command ...string) {
	t.Helper()
	e2e.Need(t, command[0])
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = dir
	if cmd.Run() != nil && !e2e.RunsAll() {
		t.Skip("its libraries are not installed: see README.md")
	}
}

// install links a plugin into a new world, once it has passed the conformance test.
func install(t *testing.T, path string) *e2e.World {
	t.Helper()
	w := e2e.New(t)
	path = must(filepath.Abs(path))
	if r := w.Run("plugin", "check", path); r.Code != 0 {
		t.Fatalf("%s%s", r.Stdout, r.Stderr)
	}
	run(t, w.Home, "mkdir", "-p", ".verboo/plugins")
	run(t, w.Home, "ln", "-s", path, ".verboo/plugins/")
	w.Run("plugin", "reload")
	return w
}

// results runs the calls and returns what came of each.
func results(w *e2e.World, calls ...scripted.Reply) []scripted.Result {
	w.T.Helper()
	return w.Tools(calls, "--allowedTools", "Bash")
}

// buildOutside builds a program as a module of its own, with this one's versions
// so that it needs no network.
func buildOutside(t *testing.T, name, source string) string {
	t.Helper()
	dir, root := t.TempDir(), must(filepath.Abs("../.."))
	run(t, root, "cp", "go.mod", "go.sum", dir)
	e2e.NoError(t, os.WriteFile(dir+"/main.go", []byte(source), 0o600))
	run(t, dir, "go", "mod", "edit", "-module", name, "-require", module+"@v0.0.0", "-replace", module+"="+root)
	run(t, dir, "go", "build", "-o", name)
	linked := run(t, dir, "go", "version", "-m", name)
	e2e.Contains(t, linked, "nats.go")
	for _, heavy := range []string{"nats-server", "anthropic", "openai"} {
		if strings.Contains(linked, heavy) {
			t.Errorf("a plugin on the SDK links %s", heavy)
		}
	}
	return filepath.Join(dir, name)
}

func TestGo(t *testing.T) {
	t.Parallel()
	w := install(t, buildOutside(t, "gitcare", string(must(os.ReadFile("go/main.go")))))
	w.Write("a.txt", "one\ntwo\n")
	w.Commit()
	got := results(w,
		scripted.Call("Blame", scripted.Args{"file_path": "a.txt", "from": 2, "to": 2}),
		scripted.Shell("git push --force"))
	e2e.Contains(t, got[0].Text, "2) two")
	e2e.Contains(t, got[1].Text, "forced push")
}

func TestTutorial(t *testing.T) {
	t.Parallel()
	_, source, _ := strings.Cut(string(must(os.ReadFile("../../docs/plugins.md"))), "```go\n")
	source, _, _ = strings.Cut(source, "```")
	w := install(t, buildOutside(t, "words", source))
	if got := results(w, scripted.Call("CountWords", scripted.Args{"text": "to be or not to be"}))[0].Text; got != "6" {
		t.Errorf("it counted %q", got)
	}
}

func TestPython(t *testing.T) {
	t.Parallel()
	need(t, ".", "python3", "-c", "import grpc, nats, google.protobuf")
	w := install(t, "python/sqlite.py")
	run(t, w.Dir, "python3", "-c", `import sqlite3; sqlite3.connect("my #1.db").executescript("create table t(n); insert into t values (42)")`)
	query := func(sql string) scripted.Reply {
		return scripted.Call("QuerySQLite", scripted.Args{"path": "my #1.db", "sql": sql})
	}
	got := results(w, query("delete from t"), query("vacuum into '"+w.Dir+"/copy.db'"), query("select n from t"))
	e2e.Contains(t, got[0].Text, "readonly")
	e2e.Contains(t, got[1].Text, "too many attached")
	e2e.Contains(t, got[2].Text, "n\n42")
}

func TestJavaScript(t *testing.T) {
	t.Parallel()
	need(t, "javascript", "node", "-e", `require.resolve("@grpc/grpc-js")`)
	w := install(t, "javascript/spending.mjs")
	e2e.Contains(t, w.Run("spending").Stdout, "Nothing spent")
	w.Settings(`{"model": "anthropic/priced", "models": {"anthropic/priced": {"contextWindow": 200000, "inputPrice": 3, "outputPrice": 15}}}`)
	w.Model.Add(scripted.Reply{Text: "done", Usage: &scripted.Usage{Output: 100_000}})
	w.Headless("go")
	e2e.Contains(t, w.Run("spending").Stdout, "$1.50")
}
