package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

var moduleRoot = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(out))), err
})

var builds sync.Map // of func() (string, error), by package

// Root returns the folder of the checkout.
func Root(t testing.TB) string {
	t.Helper()
	root, err := moduleRoot()
	NoError(t, err)
	return root
}

// Binary returns the built verboo.
func Binary(t testing.TB) string { return Build(t, "./cmd/verboo") }

// Build builds a main package, named from the checkout's root, and returns the
// program. All programs share one folder, so each is linked once for all tests.
// Under the race detector, they are built with it too.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	root := Root(t)
	build, _ := builds.LoadOrStore(pkg, sync.OnceValues(func() (string, error) {
		dir, args := filepath.Join(root, "bin", "test"), []string{"build", "-buildvcs=false", "-ldflags=-s -w"}
		if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
			dir, args = dir+"-race", append(args, "-race")
		}
		program := filepath.Join(dir, path.Base(pkg))
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return "", err
		}
		lock := flock.New(program + ".lock")
		if err := lock.Lock(); err != nil {
			return "", err
		}
		defer lock.Close()
		cmd := exec.Command("go", append(args, "-o", program, pkg)...)
		cmd.Dir = root
		if out, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("build %s: %w\n%s", pkg, err, out)
		}
		return program, nil
	}))
	program, err := build.(func() (string, error))()
	NoError(t, err)
	return program
}
