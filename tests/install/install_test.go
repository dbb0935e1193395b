// Package install_test installs verboo as docs/install.md says, deletes the
// source, and runs a task somewhere else.
package install_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

const version = "1.2.3"

// shell runs a script with the developer's environment, which has Go's caches.
func shell(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

// clone tags the working tree as a release in a repository of its own, and clones
// that into the folder "source" in the world's home.
func clone(t *testing.T, w *e2e.World) {
	t.Helper()
	origin := t.TempDir()
	git := func(args ...string) {
		w.Git(append([]string{"--git-dir", origin, "--work-tree", e2e.Root(t)}, args...)...)
	}
	w.Git("init", "-q", "--bare", origin)
	git("add", "-A")
	git("commit", "-q", "-m", "Release")
	git("tag", "v"+version)
	w.Git("clone", "-q", "file://"+origin, w.Path("~/source"))
}

func TestInstall(t *testing.T) {
	if os.Getenv("VERBOO_TEST_INSTALL") == "" {
		t.Skip("builds verboo twice more: run make test-install")
	}
	t.Run("clone", func(t *testing.T) {
		w := e2e.New(t)
		clone(t, w)
		shell(t, w.Home, "make -C source install; rm -rf source", "GOBIN="+w.Path("~/bin"))
		works(t, w)
	})
	t.Run("archive", func(t *testing.T) {
		e2e.Need(t, "goreleaser")
		w := e2e.New(t)
		clone(t, w)
		target := runtime.GOOS + "_" + runtime.GOARCH
		folder := "verboo_" + version + "_" + target
		shell(t, w.Home, `GOFLAGS=-buildvcs=false make -C source dist TARGETS=$target
			cp source/dist/archives/*.tar.gz source/dist/archives/checksums.txt .
			rm -rf source
			shasum -a 256 --check checksums.txt
			tar xzf $folder.tar.gz
			mkdir bin
			mv $folder/verboo $folder/verboo-tui bin`, "target="+target, "folder="+folder)
		for _, kind := range []string{"bash", "zsh", "fish"} {
			e2e.Contains(t, w.Read(filepath.Join("~", folder, "completions", "verboo."+kind)), kind+" completion", "verboo")
		}
		e2e.Contains(t, verboo(w, "version"), "verboo "+version+" ")
		if strings.Contains(w.Read("~/bin/verboo"), w.Path("~/source")) {
			t.Error("the program holds the path that it was built in")
		}
		works(t, w)
	})
}

func verboo(w *e2e.World, args ...string) string {
	return w.Launch(w.Command(w.Path("~/bin/verboo"), args...)).Wait().Want(0).Stdout
}

// works runs a task that needs a linked plugin and one in a process of its own.
func works(t *testing.T, w *e2e.World) {
	t.Helper()
	if !w.Exists("~/bin/verboo-tui") {
		t.Error("verboo-tui is not installed")
	}
	w.Model.Add(
		scripted.Write("a.txt", "installed\n"),
		scripted.Shell("tr a-z A-Z <a.txt"),
		scripted.Say("all done"))
	e2e.Contains(t, verboo(w, "run", "-p", e2e.Bypass, "go"), "all done")
	last := w.Model.Requests()[2]
	e2e.Contains(t, last.System, "verboo")
	e2e.Contains(t, last.LastResult().Text, "INSTALLED")
}
