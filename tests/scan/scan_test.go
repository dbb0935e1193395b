// Package scan_test plants findings for .ci/security-scan.
package scan_test

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
)

const weakHash = "package m\n\nimport \"crypto/md5\"\n\nvar %s = md5.Sum(nil)\n"

// branch is on top of a main that has findings of its own, which are not the branch's.
func branch(t *testing.T) *e2e.World {
	t.Parallel()
	e2e.Need(t, "gitleaks")
	e2e.Need(t, "golangci-lint")
	w := e2e.New(t)
	out, err := exec.Command("go", "env", "GOCACHE").Output()
	e2e.NoError(t, err)
	w.Env["GOCACHE"], w.Env["GOPROXY"], w.Env["TMPDIR"] = strings.TrimSpace(string(out)), "off", t.TempDir()
	w.Env["CGO_ENABLED"] = "0"
	w.Write("go.mod", "module m\n\ngo 1.26\n")
	w.Write("old.go", fmt.Sprintf(weakHash, "Old"))
	w.Write("old.env", token(1))
	w.Commit()
	w.Git("switch", "-qc", "feature")
	return w
}

// token has the shape of GitHub's. It is made here so that no scanner finds it in this file.
func token(seed uint64) string {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	text := "ghp_"
	for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(letters))[:36] {
		text += letters[i : i+1]
	}
	return text
}

func scan(w *e2e.World, base string) e2e.Result {
	return w.Launch(w.Command(filepath.Join(e2e.Root(w.T), ".ci", "security-scan"), base)).Wait()
}

func TestACleanBranchPasses(t *testing.T) {
	w := branch(t)
	w.Write("new.go", "package m\n\nvar New = 1\n")
	w.Commit()
	e2e.Contains(t, scan(w, "main").Want(0).Stdout, "Nothing was found.")
	e2e.Contains(t, scan(w, "origin/none").Want(2).Stderr, "fetch it")
}

func TestPlantedSecretsAreFoundAndNotShown(t *testing.T) {
	w := branch(t)
	w.Write("removed.env", token(2))
	w.Commit()
	w.Git("rm", "-q", "removed.env")
	w.Commit()
	w.Write("staged.env", token(3))
	w.Git("add", "staged.env")
	w.Write("untracked.env", token(4))
	before := w.Git("status", "--short")

	r := scan(w, "main").Want(1)
	e2e.Contains(t, r.Stdout, "github-pat", "removed.env", "staged.env", "untracked.env")
	if all := r.Stdout + r.Stderr; strings.Contains(all, "ghp_") || strings.Contains(all, "old.env") || w.Git("status", "--short") != before {
		t.Errorf("it showed a secret, blamed the base or changed the index:\n%s", all)
	}
}

func TestAPlantedUnsafePatternIsFound(t *testing.T) {
	w := branch(t)
	w.Write("committed.go", fmt.Sprintf(weakHash, "A"))
	w.Commit()
	w.Write("untracked.go", fmt.Sprintf(weakHash, "B"))
	r := scan(w, "main").Want(1)
	e2e.Contains(t, r.Stdout, "committed.go:5", "untracked.go:5", "G401")
	if strings.Contains(r.Stdout, "old.go") {
		t.Errorf("it blamed the base:\n%s", r.Stdout)
	}
}
