package dropin_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func world(t *testing.T) *e2e.World {
	t.Parallel()
	return e2e.New(t)
}

func userDir(w *e2e.World) string { return w.Path("~/.verboo/plugins") }

// put writes an executable.
func put(w *e2e.World, path, content string) string {
	w.T.Helper()
	w.Write(path, content)
	e2e.NoError(w.T, os.Chmod(path, 0o700))
	return path
}

// script notes each of its starts in the home folder.
func script(body string) string { return "#!/bin/sh\necho >>\"$HOME/${0##*/}.starts\"\n" + body + "\n" }

func starts(w *e2e.World, file string) int {
	data, _ := os.ReadFile(filepath.Join(w.Home, file+".starts"))
	return len(data)
}

func mockScript(kind string) string {
	self, _ := os.Executable()
	return script(fmt.Sprintf("%s=%s exec %q", mockVariable, kind, self))
}

// install adds a mock and has verboo read its manifest now, without the short time limit of a run's start.
func install(w *e2e.World, file, kind string) {
	w.T.Helper()
	put(w, filepath.Join(userDir(w), file), mockScript(kind))
	w.Run("plugin", "reload")
}

// ask runs a prompt, and returns the request and stderr.
func ask(t *testing.T, w *e2e.World, flags ...string) (*scripted.Request, string) {
	t.Helper()
	w.Model.Add(scripted.Say("done"))
	r := w.Headless("go", flags...)
	if r.Code != 0 {
		t.Fatalf("%+v", r)
	}
	return w.Model.Last(), r.Stderr
}

func offered(t *testing.T, r *scripted.Request, want map[string]bool) {
	t.Helper()
	for tool, there := range want {
		if slices.Contains(r.Tools, tool) != there {
			t.Errorf("is %s offered? want %v, in %v", tool, there, r.Tools)
		}
	}
}

func TestStartsOnFirstUseOnly(t *testing.T) {
	w := world(t)
	install(w, "my greeter.sh", "Greet")
	before := starts(w, "my greeter.sh")
	request, stderr := ask(t, w)
	offered(t, request, map[string]bool{"Greet": true})
	if now := starts(w, "my greeter.sh"); now != before || strings.Contains(stderr, "plugin") {
		t.Errorf("started %d times while idle; stderr: %s", now-before, stderr)
	}
	w.Model.Add(scripted.Call("Greet", scripted.Args{"text": "Ana"}))
	request, _ = ask(t, w)
	e2e.Contains(t, request.LastResult().Text, "Greet Ana")
	e2e.Contains(t, w.Run("plugin", "list").Stdout, "my-greeter", "idle", "Greet")
}

func TestDoesAllThatABuiltInCan(t *testing.T) {
	w := world(t)
	w.Settings(`{"greeting": "hi", "plugins": {"full": {"settings": "mine"}}}`)
	install(w, "full", "full")
	request, _ := ask(t, w, "--mood", "calm")
	e2e.Contains(t, request.System, "<hi|mine|calm|>")
	e2e.NoError(t, os.WriteFile(userDir(w)+"/motto.txt", []byte("onward"), 0o600))
	request, _ = ask(t, w, "--mood", "calm")
	e2e.Contains(t, request.System, "<hi|mine|calm|onward>")
	e2e.Contains(t, w.Run("greet", "a", "--b").Stdout, "hello a,--b")
	e2e.Contains(t, w.Run("run", "--help").Stdout, "--mood")

	// Its key is no mistake when the plugin is not there to claim it.
	put(w, userDir(w)+"/full", script("exit 1"))
	ask(t, w)
}

func TestReplacesAndIsSwitchedOff(t *testing.T) {
	w := world(t)
	w.Settings(`{"plugins": {"unwanted": {"enabled": false}}}`)
	put(w, userDir(w)+"/unwanted", mockScript("Unwanted"))
	install(w, "todo", "MyTodo")
	request, _ := ask(t, w)
	offered(t, request, map[string]bool{"MyTodo": true, "TodoWrite": false, "Unwanted": false})
	if starts(w, "unwanted") > 0 {
		t.Error("a plugin that is switched off was run")
	}
	e2e.Contains(t, w.Run("plugin", "list").Stdout, "unwanted", "switched off")
}

func TestProjectsNeedTrust(t *testing.T) {
	w := world(t)
	path := put(w, w.Dir+"/.verboo/plugins/local", mockScript("Local"))
	w.Run("plugin", "reload")
	_, stderr := ask(t, w)
	e2e.Contains(t, stderr, ".verboo/plugins", "verboo trust")
	if starts(w, "local") > 0 {
		t.Fatal("an untrusted project's plugin was run")
	}
	w.Run("trust")
	w.Run("plugin", "reload")
	request, _ := ask(t, w)
	offered(t, request, map[string]bool{"Local": true})

	put(w, path, mockScript("Changed"))
	before := starts(w, "local")
	request, _ = ask(t, w)
	offered(t, request, map[string]bool{"Local": false, "Changed": false})
	if starts(w, "local") > before {
		t.Error("a changed plugin was run without new trust")
	}
	w.Run("plugin", "reload", "--trust-project")
	request, _ = ask(t, w, "--trust-project")
	offered(t, request, map[string]bool{"Changed": true})
}

func TestPluginFlag(t *testing.T) {
	w := world(t)
	put(w, w.Dir+"/one", mockScript("One"))
	put(w, w.Dir+"/full", mockScript("full"))
	request, _ := ask(t, w, "--mood=keen", "--plugin", "one", "--plugin=./full")
	offered(t, request, map[string]bool{"One": true})
	e2e.Contains(t, request.System, "|keen|")
	if r := w.Headless("go", "--plugin", "missing"); r.Code != 2 || !strings.Contains(r.Stderr, "missing") {
		t.Errorf("%+v", r)
	}
}

func TestReload(t *testing.T) {
	w := world(t)
	install(w, "changes", "Old")
	install(w, "goes", "Gone")
	install(w, "stays", "faulty")
	user := w.Open()
	w.Model.Add(scripted.Call("Old", nil), do("fork"), scripted.Say("done"))
	user.Turn("one")
	pid := e2e.PIDs(w.Model.Last().LastResult().Text)[0]

	put(w, userDir(w)+"/changes", mockScript("Newer"))
	put(w, userDir(w)+"/comes", mockScript("Come"))
	e2e.NoError(t, os.Remove(userDir(w)+"/goes"))
	e2e.Contains(t, user.Submit("/plugins reload").Output, "changes: reloaded", "comes: added", "goes: removed")
	w.Model.Add(scripted.Call("Newer", scripted.Args{"text": "one"}), scripted.Say("done"))
	user.Turn("two")
	offered(t, w.Model.Last(), map[string]bool{"Come": true, "Old": false, "Gone": false})
	e2e.Contains(t, w.Model.Last().LastResult().Text, "Newer one")
	e2e.Contains(t, user.Submit("/plugins").Output, fmt.Sprint(" ", pid, " "))
}

func TestBadFilesAreNamedAndRunOnce(t *testing.T) {
	w := world(t)
	files := map[string][2]string{
		"chatty":  {script("echo hello"), "hello"},
		"quits":   {script("echo no module >&2; exit 1"), "no module"},
		"future":  {script("echo '1|2|unix|/nowhere|grpc'; sleep 3600"), "version 2"},
		"hangs":   {script("sleep 3600"), "did not start within"},
		"windows": {"#!/bin/sh\r\n", "LF line ends"},
		"text":    {"notes", "no program"},
	}
	for name, file := range files {
		put(w, userDir(w)+"/"+name, file[0])
	}
	for name, content := range map[string]string{"README.md": "notes", "forgotten.py": "#!/bin/sh"} {
		e2e.NoError(t, os.WriteFile(userDir(w)+"/"+name, []byte(content), 0o600))
	}
	ask(t, w)
	before := starts(w, "chatty") + starts(w, "quits") + starts(w, "future")
	_, stderr := ask(t, w)
	for name, file := range files {
		named := func(line string) bool {
			return strings.Contains(line, "plugins/"+name) && strings.Contains(line, file[1])
		}
		if !slices.ContainsFunc(strings.Split(stderr, "\n"), named) {
			t.Errorf("%s is not named with %q:\n%s", name, file[1], stderr)
		}
	}
	e2e.Contains(t, stderr, "chmod +x")
	if now := starts(w, "chatty") + starts(w, "quits") + starts(w, "future"); now != before || strings.Contains(stderr, "README") {
		t.Errorf("%d more starts; stderr:\n%s", now-before, stderr)
	}
}

func TestCheck(t *testing.T) {
	w := world(t)
	if r := w.Run("plugin", "check", put(w, w.Dir+"/good", mockScript("full"))); r.Code != 0 || strings.Contains(r.Stdout, "FAIL") {
		t.Errorf("%+v", r)
	}
	for content, want := range map[string]string{
		mockScript("misdeclared"): `touches "path", which is none of its arguments`,
		script("echo hello"):      "as its first line",
	} {
		if r := w.Run("plugin", "check", put(w, w.Dir+"/bad", content)); r.Code != 1 || !strings.Contains(r.Stdout, want) {
			t.Errorf("want %q: %+v", want, r)
		}
	}
}

// No shell expands the "~" in these places.
func TestAPluginsPathMayStartAtHome(t *testing.T) {
	w := world(t)
	w.Write("~/silent", script(""))
	e2e.Contains(t, w.Run("plugin", "list", "--plugin=~/silent").Want(0).Stdout, "silent")
	e2e.Contains(t, w.Run("plugin", "check", "~/silent").Want(1).Stdout, "without a handshake")
}
